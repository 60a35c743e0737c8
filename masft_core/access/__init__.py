"""Who is in the team, which traces are selected, and who may see what."""
