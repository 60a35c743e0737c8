"""Messages as the providers' APIs write them."""
