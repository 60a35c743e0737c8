"""Trace in, suggestions out: offline detectors, the ranker and the LLM annotator. Nothing here stores a label."""
