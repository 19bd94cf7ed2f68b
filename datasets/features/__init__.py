"""Features: how each part of an example is stored, and what it reads back as."""

from .audio import Audio
from .boxes import BBox, BBoxFeature, BBoxFormat
from .connector import DocArg, Documentation, FeatureConnector
from .containers import Dataset, FeaturesDict, Sequence
from .images import Image, LabeledImage, Video
from .labels import ClassLabel
from .tensor_info import TensorInfo
from .tensors import Encoding, Scalar, Tensor, Text
from .translations import Translation, TranslationVariableLanguages

__all__ = [
    "Audio",
    "BBox",
    "BBoxFeature",
    "BBoxFormat",
    "ClassLabel",
    "Dataset",
    "DocArg",
    "Documentation",
    "Encoding",
    "FeatureConnector",
    "FeaturesDict",
    "Image",
    "LabeledImage",
    "Scalar",
    "Sequence",
    "Tensor",
    "TensorInfo",
    "Text",
    "Translation",
    "TranslationVariableLanguages",
    "Video",
]
