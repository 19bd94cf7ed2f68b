"""From prepared shards to decoded examples, in TFDS's order."""
