"""One person's work on one trace."""
