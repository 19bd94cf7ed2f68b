"""`tf.signal`: frames, windows and spectra."""

__all__: list[str] = []
