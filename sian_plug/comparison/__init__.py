"""`compare`: runs a grid of methods on shared folds, in stages whose results are stored."""
