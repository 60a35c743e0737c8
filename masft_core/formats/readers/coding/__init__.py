"""The sessions of coding agents."""
