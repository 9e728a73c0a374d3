"""Finds the table in a file, and writes tables to files."""
