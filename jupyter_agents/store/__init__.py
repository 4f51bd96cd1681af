"""The record: where it lives, its schema, and reading and writing it."""
