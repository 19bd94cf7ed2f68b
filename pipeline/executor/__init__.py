"""Where and when elements are computed. Nothing here can change a result."""
