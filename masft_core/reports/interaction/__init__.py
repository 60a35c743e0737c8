"""How the agents of a trace interact."""
