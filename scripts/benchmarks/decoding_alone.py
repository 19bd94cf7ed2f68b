"""The ceiling of `pets`: its photos and masks decoded from memory on all cores, and dropped."""

import concurrent.futures
import os

from examples_by_index import Examples, decode_pet, pet_files
from work import Work


def pets(places):
    examples = Examples(places, "pets", pet_files)
    files = [examples[position] for position in range(len(examples))]
    pool = concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0)))

    def decode(first):
        for photo, mask in files[first : first + 16]:
            decode_pet(photo, mask)

    def epoch():
        list(pool.map(decode, range(0, len(files), 16)))
        return ()

    return Work(epoch)
