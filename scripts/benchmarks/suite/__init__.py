"""Many short, ordinary pipelines, each one source text for Feedline and for TensorFlow."""
