"""Datasets from a user's own files and arrays, with no builder to write.

Files are opened as `read` opens them, and written by columns. Photos, documents and Python's values
go one by one: a first pass finds their features, and a second converts and writes them. No source
has to fit in memory.
"""

from .from_examples import prepare_from_examples as prepare_from_examples
from .from_files import prepare_from_files as prepare_from_files
