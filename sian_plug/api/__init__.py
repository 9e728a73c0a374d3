"""`detect` and `compare` as Python functions, which the commands of those names call."""
