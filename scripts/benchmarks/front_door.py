"""The workloads that are written with Feedline's own names, which TensorFlow lacks."""

import numpy as np
from work import PETS, Work

import feedline as fl

SIZE, BATCH = 224, 64
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def augment(photo, label):
    photo = fl.image.random_flip_left_right(fl.image.random_resized_crop(photo, SIZE))
    return fl.image.normalize(photo, MEAN, STD, channels_first=True), label


def augmented_batches(photos):
    return photos.shuffle(seed=0).map(augment).batch(BATCH)


def recipe(places):
    pets = fl.load(PETS, split="train", as_supervised=True, data_dir=places.data_dir)
    return Work(augmented_batches(pets).__iter__)
