"""`python -m feedline.compat [--v1] script.py [args]`: runs a TensorFlow script on Feedline."""

import argparse
import os
import runpy
import sys

from .imports import redirect
from .reporting import report

_EXAMPLES = """examples:
  python -m feedline.compat train.py --epochs 3
  python -m feedline.compat --v1 reader_test.py"""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m feedline.compat",
        description="Runs a script on Feedline, in place of tensorflow and tensorflow_datasets.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--v1", action="store_true", help="it was written for TensorFlow 1")
    parser.add_argument("script", help="the Python file to run")
    parser.add_argument("args", nargs=argparse.REMAINDER, default=[], help="its own arguments")
    options = parser.parse_args()
    if not os.path.isfile(options.script):
        parser.error(f"there is no file {options.script!r}")

    if not sys.flags.safe_path:  # As `python script.py` has it.
        sys.path[0] = os.path.dirname(os.path.realpath(options.script))
    sys.argv = sys.argv[sys.argv.index(options.script, 1) :]
    redirect(options.v1)
    try:
        runpy.run_path(options.script, run_name="__main__")
    except Exception as error:
        if (text := report(error, version1=options.v1)) is None:
            raise
        sys.exit(text)


if __name__ == "__main__":
    main()
