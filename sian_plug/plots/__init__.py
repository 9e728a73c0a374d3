"""Plots of a sum of terms. `views/` computes the numbers, and the other modules draw them."""
