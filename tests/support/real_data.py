"""The real public files that may lie beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"

needs_real_data = pytest.mark.skipif(not DATA.is_dir(), reason="no ../shared/data")
