"""What a prepared dataset says about itself: its version, splits and info."""

from .extras import Metadata as Metadata
from .extras import MetadataDict as MetadataDict
from .info import DatasetIdentity as DatasetIdentity
from .info import DatasetInfo as DatasetInfo
from .info import FileFormat as FileFormat
from .size import Size as Size
from .slicing import ReadInstruction as ReadInstruction
from .splits import ShardedFileTemplate as ShardedFileTemplate
from .splits import Split as Split
from .splits import SplitDict as SplitDict
from .splits import SplitInfo as SplitInfo
from .version import Version as Version
