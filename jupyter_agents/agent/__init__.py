"""One agent: the model client, its loop, permissions and tools."""
