"""The logs of benchmarks and evaluation harnesses."""
