"""Groups of traces side by side: systems, configurations, and the tasks that flipped."""
