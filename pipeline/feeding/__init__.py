"""Feeding a session: iterators over datasets, and the file readers that came before them."""
