"""Files by path or URL. This is the one place that knows the local disk from an object store.

A location is a `str`: a local path, or any URL that fsspec opens. Functions take `bytes` and
`os.PathLike` too. They raise Python's own `OSError`s; `gfile` raises TensorFlow's errors.
"""

from .locations import Location as Location
from .locations import absolute as absolute
from .locations import basename as basename
from .locations import dirname as dirname
from .locations import is_url as is_url
from .locations import join as join
from .locations import location as location
from .locations import redact as redact
from .operations import Status as Status
from .operations import as_op_error as as_op_error
from .operations import block_size as block_size
from .operations import cache_folder as cache_folder
from .operations import copy as copy
from .operations import exists as exists
from .operations import glob as glob
from .operations import has_changed as has_changed
from .operations import isdir as isdir
from .operations import listdir as listdir
from .operations import makedirs as makedirs
from .operations import objects_under as objects_under
from .operations import op_errors as op_errors
from .operations import open as open
from .operations import publish_bytes as publish_bytes
from .operations import read_blocks as read_blocks
from .operations import read_bytes as read_bytes
from .operations import read_range as read_range
from .operations import read_ranges as read_ranges
from .operations import remove as remove
from .operations import rename as rename
from .operations import rmtree as rmtree
from .operations import seekable_status as seekable_status
from .operations import size as size
from .operations import status as status
from .operations import write_bytes as write_bytes
