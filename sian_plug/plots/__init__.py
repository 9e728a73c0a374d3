"""Plots of a sum of terms: the numbers in `views.py`, and the drawing beside it."""
