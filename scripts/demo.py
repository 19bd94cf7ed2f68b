"""Prepares a dataset, prints its info and element spec, and runs an epoch of batches.

With no NAME, it uses generated drawings and needs no network. Options after NAME are those of
`feedline prepare`, such as --mirror and --manual-dir.
"""

import argparse
import functools
import http.server
import sys
import tempfile
import threading
import time
from pathlib import Path

from feedline import datasets
from feedline.datasets import cli
from feedline.datasets.catalog.oxford_iiit_pet import OxfordIIITPet
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives
from feedline.engine import image, nest
from feedline.pipeline import AUTOTUNE

BATCH_SIZE = 32


class GeneratedPets(OxfordIIITPet):
    def _info(self):
        return self.dataset_info_from_configs(
            description="Generated drawings, not photos, in the layout of Oxford-IIIT Pet.",
            features=super()._info().features,
            supervised_keys=("image", "label"),
        )


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def prepare_generated_pets(folder):
    """Serves two generated archives on loopback, so that the real downloader fetches them."""
    write_archives(folder / "site", train=8, test=2)
    handler = functools.partial(QuietHandler, directory=folder / "site")
    builder = GeneratedPets(data_dir=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        builder.download_and_prepare(mirror=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    return builder


def run_epoch(builder):
    print(builder.info)
    split = "train" if "train" in builder.info.splits else next(iter(builder.info.splits))
    dataset = builder.as_dataset(split=split).shuffle(seed=0)
    print("\nEach example:", dataset.element_spec)

    if "image" in dataset.element_spec and "label" in dataset.element_spec:
        size = [side or 128 for side in dataset.element_spec["image"].shape.as_list()[:2]]
        dataset = dataset.map(
            lambda example: (image.resize(example["image"], size) / 255, example["label"]),
            num_parallel_calls=AUTOTUNE,
        ).batch(BATCH_SIZE)
    else:
        dataset = dataset.padded_batch(BATCH_SIZE)
    print("\nEach batch:", dataset.element_spec)

    start = time.perf_counter()
    sizes = [nest.flatten(batch)[0].shape[0] for batch in dataset.prefetch(AUTOTUNE)]
    seconds = time.perf_counter() - start
    counts = f"{sum(sizes):,} examples in {len(sizes):,} batches"
    print(f"\nOne epoch of {split}: {counts}, {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser("scripts/demo", description=__doc__)
    parser.add_argument("name", metavar="NAME", nargs="?", help="a dataset, such as mnist")
    parser.add_argument("--data-dir", metavar="DIR", help="where NAME is prepared")
    args, options = parser.parse_known_args()
    if args.name is None:
        if options or args.data_dir:
            parser.error("options need a NAME")
        with tempfile.TemporaryDirectory() as folder:
            run_epoch(prepare_generated_pets(Path(folder)))
    else:
        if status := cli.main(["prepare", *sys.argv[1:]]):
            sys.exit(status)
        run_epoch(datasets.builder(args.name, data_dir=args.data_dir))


if __name__ == "__main__":
    main()
