"""Turns a table's columns into features. A model keeps this as its schema."""
