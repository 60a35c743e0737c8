"""What makes one transcript quick to read: folds, an outline and styles. None of it changes a turn's text."""
