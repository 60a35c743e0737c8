"""The way of a packed study back into a project."""
