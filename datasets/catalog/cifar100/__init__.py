"""CIFAR-100."""

from ..cifar10 import Cifar10


class Cifar100(Cifar10):
    URL = "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz"
    FOLDER = "cifar-100-binary"
    FILES = {"train": ["train.bin"], "test": ["test.bin"]}
    LABELS = {
        "coarse_label": (20, "coarse_label_names.txt"),
        "label": (100, "fine_label_names.txt"),
    }
