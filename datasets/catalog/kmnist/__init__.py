"""Kuzushiji-MNIST: cursive hiragana in MNIST's format."""

from ..mnist import IdxBuilder


class Kmnist(IdxBuilder):
    URL = "http://codh.rois.ac.jp/kmnist/dataset/kmnist/"
    HOMEPAGE = "http://codh.rois.ac.jp/kmnist/index.html.en"
    LABELS = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
