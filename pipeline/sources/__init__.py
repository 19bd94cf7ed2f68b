"""Where elements come from: one interface, and a file for each format."""
