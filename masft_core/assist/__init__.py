"""Suggestions by machines: offline detectors, the ranker and language models, and their runs over a project."""
