"""Verdicts, kept in DuckDB beside the labels, and the queries that count them."""
