"""The pipeline from a table to a model: one function for each stage."""
