"""The labels that a report or an export may count, and the cautions that go with them."""
