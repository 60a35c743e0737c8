"""How a call reaches the open project, and where long work runs."""
