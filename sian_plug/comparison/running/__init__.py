"""Runs stages in processes of their own, and stores their results."""
