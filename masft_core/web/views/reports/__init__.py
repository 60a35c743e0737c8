"""The parts of the Explore pages."""
