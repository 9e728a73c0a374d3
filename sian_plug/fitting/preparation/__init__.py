"""From a table to the training set that every stage uses."""
