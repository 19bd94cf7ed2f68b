"""Datasets of text, CSV and fixed-length files."""
