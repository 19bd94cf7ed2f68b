import os
import re
import subprocess
import sys

import numpy as np
from real_data import DATA, ROOT, needs_real_data


def figures(script, *arguments):
    command = [sys.executable, ROOT / f"scripts/examples/session_{script}.py", *arguments]
    return subprocess.check_output(command, text=True, env={**os.environ, "OMP_NUM_THREADS": "1"})


@needs_real_data
def test_the_classifier_reads_nine_digits_of_ten():
    last = figures("digits", DATA / "mnist", "--epochs=2").splitlines()[-1]
    assert float(re.fullmatch(r"epoch 2: (.*)% of 1,000 test digits", last)[1]) > 90


def test_the_language_model_beats_word_counts(tmp_path):
    starts = np.random.default_rng(0).integers(20, size=(2, 300))
    for split, firsts in zip(("train", "valid"), starts):
        lines = [" ".join(f"w{n}" for n in range(first, first + 6)) for first in firsts]
        (tmp_path / f"ptb.{split}.txt").write_text("\n".join(lines))
    text = figures("language_model", tmp_path, "--steps=40")
    unigram, lstm = map(float, re.findall(r"validation.*: (.*)", text))
    assert lstm < unigram / 2
