"""Widgets, and the static HTML and text that stand in for them."""
