"""The models that have short names, and how a scripted server is known."""

TIERS = {"fast": "claude-haiku-5-5", "middle": "claude-sonnet-5-6", "strong": "claude-opus-5-6"}
SCRIPTED_PATH = "/scripted"
