"""The ops."""

from .basics import *

__all__ = ["cast", "constant", "identity", "stack"]
