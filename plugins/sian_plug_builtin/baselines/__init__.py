"""The models that the SIAN paper compares itself with, as baselines for `compare`."""
