"""Masking secrets on the way out. A stand-in is as long as what it hides, so every offset holds."""
