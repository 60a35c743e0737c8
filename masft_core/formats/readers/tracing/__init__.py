"""What tracing tools record: trees of timed steps."""
