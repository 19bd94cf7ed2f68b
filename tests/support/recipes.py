"""The programs in docs/training.md that need several processes."""

import re

from real_data import ROOT


def recipe(name):
    """The block whose first line is `# name`."""
    page = (ROOT / "docs" / "training.md").read_text()
    (block,) = re.findall(rf"^```py\n(# {re.escape(name)}\n.*?)^```", page, re.M | re.S)
    return block
