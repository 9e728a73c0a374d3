"""Plots of a sum of terms. `views.py` computes the numbers, and the other modules draw them."""
