"""What all of Feedline uses, and has nothing to do with tensors."""
