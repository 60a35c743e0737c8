"""Traces that a running system sends."""
