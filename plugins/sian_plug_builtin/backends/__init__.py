"""Shape-function backends."""
