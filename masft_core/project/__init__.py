"""What a user can do with a project, and who may do it."""
