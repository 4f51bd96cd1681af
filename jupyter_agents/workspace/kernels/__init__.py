"""Instances' own Python kernels, and the data that they are given."""
