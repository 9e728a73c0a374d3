"""Splitting a function into components."""
