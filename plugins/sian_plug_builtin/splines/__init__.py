"""Penalized splines, which the backend `spline` and the selector `confirm` share."""
