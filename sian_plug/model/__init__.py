"""The fitted additive model, its purification, and its file."""
