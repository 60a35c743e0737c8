"""Rules about text that every layer shares: case, accents, names, plurals and repeats."""
