"""Joining what was read with what the project holds, and taking that back."""
