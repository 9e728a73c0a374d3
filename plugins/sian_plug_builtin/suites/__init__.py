"""The built-in suites, and their stored results."""
