"""The parts of the Assist and Scoreboard pages."""
