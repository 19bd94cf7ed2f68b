"""Trains a small U-Net to segment the Oxford-IIIT Pet photos, in one process or in several.

    python scripts/examples/torch_pets.py pets.pt
    torchrun --nproc-per-node 2 scripts/examples/torch_pets.py pets.pt

Kill it at any time. The same command goes on from the checkpoint, to the very weights that an
unbroken run reaches. It may also go on with another number of processes.
"""

import argparse
import functools
import os
from pathlib import Path

import torch
from torch import distributed, nn

import feedline as fl

RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
PET, CLASSES = 0, 3  # The others are the background and the outline.


def resize(example, size):
    photo = fl.image.resize(example["image"], (size, size)) / 255
    mask = fl.image.resize(example["segmentation_mask"], (size, size), method="nearest") - 1
    return photo, mask


def augment(example, size):
    def move(pixels):  # Equal seeds draw equal values, so that the mask follows the photo.
        cropped = fl.image.random_crop(pixels, (size, size, pixels.shape[-1]), seed=1)
        return fl.image.random_flip_left_right(cropped, seed=2)

    photo, mask = map(move, resize(example, size + size // 8))
    return fl.image.random_brightness(photo, 0.1, seed=3), mask


def load_pets(data_dir, size, batch_size):
    """This rank's share of endless training batches and of the test batches; an epoch's steps."""
    train, test = fl.load("oxford_iiit_pet", split=["train", "test"], data_dir=data_dir)
    train = train.shuffle(seed=0).map(functools.partial(augment, size=size), fl.AUTOTUNE)
    train = train.batch(batch_size, drop_remainder=True)
    test = test.map(functools.partial(resize, size=size), fl.AUTOTUNE)
    test = test.batch(batch_size, pad_remainder=True)
    shares = [each.distribute().prefetch(fl.AUTOTUNE) for each in (train.repeat(), test)]
    return *(share.to_torch() for share in shares), len(train)


def block(inputs, outputs, stride=1):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    return nn.Sequential(convolution, nn.GroupNorm(4, outputs), nn.ReLU())


class Level(nn.Module):
    """Adds what the levels below see at half the resolution."""

    def __init__(self, width, depth):
        super().__init__()
        below = Level(2 * width, depth - 1) if depth > 1 else block(2 * width, 2 * width)
        self.coarse = nn.Sequential(block(width, 2 * width, 2), below, block(2 * width, width))
        self.merge = block(width, width)

    def forward(self, x):
        return self.merge(x + nn.functional.interpolate(self.coarse(x), x.shape[2:]))


def logits_and_targets(model, photos, masks):
    return model(photos.permute(0, 3, 1, 2)), masks[..., 0].long()


@torch.no_grad()
def evaluate(model, test):
    totals = torch.zeros(4, dtype=torch.float64)
    for batch, real in test:  # `real` is False for the rows that pad the last batch.
        logits, targets = logits_and_targets(model, *batch)
        found, targets = logits[real].argmax(1), targets[real]
        said, is_pet = found == PET, targets == PET
        right = (found == targets).double().mean((1, 2))
        totals += torch.stack(
            [real.sum(), right.sum(), (said & is_pet).sum(), (said | is_pet).sum()]
        )
    if RANKS > 1:
        distributed.all_reduce(totals)
    count, right, overlap, union = totals.tolist()
    return f"{right / count:.1%} of pixels, pet IoU {overlap / union:.3f}, {count:.0f} test photos"


def main(checkpoint, data_dir, epochs, size, batch_size, save_every):
    train, test, steps = load_pets(data_dir, size, batch_size)
    batches = iter(train)
    torch.manual_seed(0)
    model = nn.Sequential(block(3, 16), Level(16, depth=3), nn.Conv2d(16, CLASSES, 1))
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)

    parts, done = {"model": model, "optimizer": optimizer, "batches": batches}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        done = saved["step"]
        report(f"resuming after step {done}")

    replica = nn.parallel.DistributedDataParallel(model) if RANKS > 1 else model
    for step in range(done + 1, epochs * steps + 1):
        loss = nn.functional.cross_entropy(*logits_and_targets(replica, *next(batches)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % steps == 0:
            report(f"epoch {step // steps}: {evaluate(model, test)}")
        if RANK == 0 and (step % save_every == 0 or step % steps == 0):
            saved = {name: part.state_dict() for name, part in parts.items()}
            torch.save({**saved, "step": step}, f"{checkpoint}.new")
            os.replace(f"{checkpoint}.new", checkpoint)  # A kill leaves the old one or the new.


def report(line):
    if RANK == 0:
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--size", type=int, default=64, help="of the photos, in pixels")
    parser.add_argument("--batch-size", type=int, default=8, help="over all processes")
    parser.add_argument("--save-every", type=int, default=50, metavar="STEPS")
    arguments = parser.parse_args()
    if RANKS > 1:
        distributed.init_process_group("gloo")
    main(**vars(arguments))
    if RANKS > 1:
        distributed.destroy_process_group()
