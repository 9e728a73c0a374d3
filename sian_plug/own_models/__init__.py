"""A user's own model, or any function of rows, as a black box."""
