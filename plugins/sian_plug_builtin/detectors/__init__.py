"""Interaction detectors."""
