"""Prices, and the hard limits on what agents spend."""
