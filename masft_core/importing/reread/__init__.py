"""Reading stored source files again, so that better readers reach the traces that a project has."""
