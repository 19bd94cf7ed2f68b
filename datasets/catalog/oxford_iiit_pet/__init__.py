"""Oxford-IIIT Pet: photos of 37 breeds, with masks."""

from pathlib import Path
from typing import Any

from ....engine import image
from ....engine.util.lazy import lazy_import
from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .._reading import voc_box

element_tree = lazy_import("xml.etree.ElementTree")

# The cats' names start with a capital.
BREEDS = """
    Abyssinian american_bulldog american_pit_bull_terrier basset_hound beagle Bengal Birman Bombay
    boxer British_Shorthair chihuahua Egyptian_Mau english_cocker_spaniel english_setter
    german_shorthaired great_pyrenees havanese japanese_chin keeshond leonberger Maine_Coon
    miniature_pinscher newfoundland Persian pomeranian pug Ragdoll Russian_Blue saint_bernard
    samoyed scottish_terrier shiba_inu Siamese Sphynx staffordshire_bull_terrier wheaten_terrier
    yorkshire_terrier
""".split()  # noqa: SIM905

# Damaged JPEGs, and PNGs and GIFs that are named `.jpg`.
_IRREGULAR_PHOTOS = {
    "Abyssinian_5",
    "Abyssinian_34",
    "beagle_116",
    "chihuahua_121",
    *(f"Egyptian_Mau_{number}" for number in (14, 139, 145, 156, 167, 177, 186, 191)),
}


class OxfordIIITPet(GeneratorBasedBuilder):
    VERSION = Version("4.0.0")
    PREPARABLE_VERSIONS = ["3.2.0"]
    RELEASE_NOTES = {
        "4.0.0": "Has `head_bbox`. Twelve irregular photos are stored as sound JPEGs.",
        "3.2.0": "Every photo is stored as it is in the archive.",
    }

    @property
    def _is_version_4(self) -> bool:
        return self.version >= Version("4.0.0")

    def _info(self) -> DatasetInfo:
        described = {
            "image": features.Image(encoding_format="jpeg" if self._is_version_4 else None),
            "label": features.ClassLabel(names=BREEDS),
            "species": features.ClassLabel(names=["Cat", "Dog"]),
            "file_name": features.Text(),
            "segmentation_mask": features.Image(shape=(None, None, 1), use_colormap=True),
        }
        if self._is_version_4:
            described["head_bbox"] = features.BBoxFeature()
        return self.dataset_info_from_configs(
            features=features.FeaturesDict(described),
            supervised_keys=("image", "label"),
            homepage="http://www.robots.ox.ac.uk/~vgg/data/pets/",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        site = (
            "https://thor.robots.ox.ac.uk/~vgg/data/pets"
            if self._is_version_4
            else "http://www.robots.ox.ac.uk/~vgg/data/pets/data"
        )
        images, annotations = dl_manager.download_and_extract(
            [f"{site}/images.tar.gz", f"{site}/annotations.tar.gz"]
        )
        return {
            split: self._generate_examples(images / "images", annotations / "annotations", listing)
            for split, listing in (("train", "trainval.txt"), ("test", "test.txt"))
        }

    def _generate_examples(self, images: Path, annotations: Path, listing: str) -> KeyedExamples:
        for line in (annotations / listing).read_text("utf-8").splitlines():
            stem, label, species, _ = line.split()
            photo = images / f"{stem}.jpg"
            example: dict[str, Any] = {
                "image": photo,
                "label": int(label) - 1,
                "species": int(species) - 1,
                "file_name": photo.name,
                "segmentation_mask": annotations / "trimaps" / f"{stem}.png",
            }
            if self._is_version_4:
                example["head_bbox"] = _head_box(annotations / "xmls" / f"{stem}.xml")
                if stem in _IRREGULAR_PHOTOS:
                    example["image"] = _as_sound_jpeg(photo)
            yield photo.name, example


def _head_box(path: Path) -> features.BBox:
    if not path.exists():
        return features.BBox(0.0, 0.0, 0.0, 0.0)
    root = element_tree.parse(path)
    return voc_box(root, root.find("object"))


def _as_sound_jpeg(photo: Path) -> bytes:
    pixels = image.decode_image(photo.read_bytes(), expand_animations=False).numpy()
    return image.encode_jpeg(pixels[..., :3]).numpy()
