"""How often each mode and category occurs."""
