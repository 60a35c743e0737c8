"""Shares of all the traces, from a random sample of them."""
