"""Trains a convolutional classifier of MNIST's digits with Keras 3's `fit`.

    KERAS_BACKEND=jax python scripts/examples/keras_digits.py

KERAS_BACKEND=torch works too.
"""

import argparse

import keras

import feedline as fl


def main(data_dir, epochs, batch_size):
    (train, test), info = fl.load(
        "mnist", split=["train", "test"], as_supervised=True, with_info=True, data_dir=data_dir
    )
    train = train.shuffle(seed=0).batch(batch_size).prefetch(fl.AUTOTUNE)
    test = test.batch(batch_size).prefetch(fl.AUTOTUNE)

    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input(info.features["image"].shape),
            keras.layers.Rescaling(1 / 255),
            keras.layers.Conv2D(16, 5, strides=2, activation="relu"),
            keras.layers.Conv2D(32, 3, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(info.features["label"].num_classes, activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy", metrics=["acc"])
    run = model.fit(train.to_keras(), validation_data=test.to_keras(), epochs=epochs, verbose=2)
    print(f"{run.history['val_acc'][-1]:.1%} of {info.splits['test'].num_examples:,} test digits")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=64)
    main(**vars(parser.parse_args()))
