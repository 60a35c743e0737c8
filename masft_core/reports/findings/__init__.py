"""The commonest failures, and what a report says of them."""
