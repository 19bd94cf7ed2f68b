"""`tf.raw_ops`: ops that programs call by their names in a GraphDef."""

__all__: list[str] = []
