"""From a file's cells to reviews. It runs in the caller, and changes nothing."""
