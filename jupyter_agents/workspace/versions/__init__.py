"""Versions of a project, kept in its git repository or in a store of our own."""
