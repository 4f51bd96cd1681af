"""Project and the handles: thin, thread-safe, and reading from the record."""
