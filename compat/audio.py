"""`tf.audio`: WAV files as tensors."""

__all__: list[str] = []
