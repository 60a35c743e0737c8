"""Files in, traces out: containers and decoding, then one module for each format."""
