"""Datasets as PyTorch, JAX and Keras take them. Each module imports its framework."""
