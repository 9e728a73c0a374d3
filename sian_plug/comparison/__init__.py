"""`compare`: a grid of methods on shared folds, worked through in stages that are stored."""
