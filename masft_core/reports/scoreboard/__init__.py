"""Judges, detectors and attribution methods, scored against people."""
