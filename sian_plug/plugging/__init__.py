"""Turns entry points and a user's choices into plugins whose options and results are checked."""
