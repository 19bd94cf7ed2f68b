"""`python -m feedline.datasets.cli`, for where the `feedline` command is not on the path."""

import sys

from . import main

sys.exit(main())
