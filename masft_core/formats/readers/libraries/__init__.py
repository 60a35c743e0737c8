"""What agent libraries save of their own runs."""
