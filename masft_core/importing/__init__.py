"""Bringing traces and labels in: from files, from stored sources, live, or by a scan."""
