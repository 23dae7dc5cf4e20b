"""Keeping out of a model what gives its target away."""
