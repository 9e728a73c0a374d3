"""What rows have beside their features: a target, weights, groups, times, and their split."""
