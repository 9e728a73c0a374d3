"""The HTML reports of a model and of a refit."""
