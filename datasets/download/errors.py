"""What can go wrong in getting data, under TFDS's names."""


class DownloadError(Exception):
    """A file could not be fetched."""


class NonMatchingChecksumError(DownloadError):
    """A file's size or sha256 is not the one that its builder records."""


class ExtractError(Exception):
    """An archive could not be unpacked."""
