"""A whole study as one zip, and the way back into a project."""
