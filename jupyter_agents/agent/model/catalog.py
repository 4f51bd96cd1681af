"""What is known of models by their names, and of a server by its URL."""

TIERS = {"fast": "claude-haiku-5-5", "middle": "claude-sonnet-5-6", "strong": "claude-opus-5-6"}
SCRIPTED_PATH = "/scripted"


def longest_reply(model: str) -> int:
    """The `max_tokens` to ask for. Local models often have little room."""
    return 32_000 if "claude" in model else 8_192
