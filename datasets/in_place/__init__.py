"""Files that are read where they lie. A format's module is imported only when it is used."""

from .builder import InPlaceBuilder as InPlaceBuilder
from .builder import open_in_place as open_in_place
from .image_folder import ImageFolder as ImageFolder
from .reading import read as read
