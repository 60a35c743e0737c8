"""A user's own query, run where it can do no harm."""
