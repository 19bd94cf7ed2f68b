"""Feeding a session from a dataset."""
