"""Datasets from a user's own files and arrays, with no builder to write.

A reader turns a source into rows. One pass over the rows finds a feature that fits every value of
each column, and a second pass converts and writes them, so no source has to fit in memory.
"""

from .from_examples import prepare_from_examples as prepare_from_examples
from .from_files import prepare_from_files as prepare_from_files
