"""Rank a trace's turns by how likely each is to be the decisive one, with no language model."""
