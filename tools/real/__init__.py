"""Builds of real programs with real profiles."""
