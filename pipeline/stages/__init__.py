"""The stages, each a node that serves both an indexed input and a stream."""
