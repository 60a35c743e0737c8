"""Tables in, tables out: verdicts, statistics, agreement and interaction."""
