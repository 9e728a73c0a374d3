"""The file of a saved model."""
