"""Tuning a judge on one question: its answers against people's, version by version."""
