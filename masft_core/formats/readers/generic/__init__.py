"""Formats that belong to no framework: the product's own, tables of turns and any text log."""
