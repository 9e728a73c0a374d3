"""Knots, the bases over them, and functions that are given by their values on a grid."""
