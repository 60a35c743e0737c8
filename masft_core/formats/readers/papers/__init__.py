"""Readers for the systems and data sets of the published studies of multi-agent failures."""
