"""Bringing traces in."""
