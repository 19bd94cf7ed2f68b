"""Examples and the other things that records hold: parsing and encoding them."""
