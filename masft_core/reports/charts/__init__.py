"""What the figures of all reports share."""
