"""What sets failed runs, or a configuration, apart, among the facts that need no reader."""
