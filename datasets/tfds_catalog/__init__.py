"""TFDS's own builders, which run in a child process. Its side is `compat/tfds_child`."""
