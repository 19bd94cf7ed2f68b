"""Examples: parsing and encoding them."""
