"""The TFRecord format: frames, their index, compression, writing and checking."""
