"""Coding agents that the user installed, run over the Agent Client Protocol.

Only `catalog`, `launch` and `wording` can be imported without the `acp` extra.
"""
