"""A whole study as one zip."""
