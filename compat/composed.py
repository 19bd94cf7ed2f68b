"""TensorFlow's top-level functions that are composed of the engine's ops."""

__all__: list[str] = []
