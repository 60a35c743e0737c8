"""Reading more traces than a project can hold, and importing a random sample of them."""
