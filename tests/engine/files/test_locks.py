import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from feedline.engine.files import locks

# It imports before it changes users, as the checkout may be closed to the other one.
SECOND_USER = """
import fcntl, os, sys
from feedline.engine.files import locks

with locks.hold(sys.argv[1] + ".warm"):
    pass
if os.getuid() == 0:
    os.setuid(65534)
try:
    with locks.hold(sys.argv[1], wait=False):
        print("taken")
except BlockingIOError:
    print("held")
"""


def second_user(path):
    return subprocess.check_output([sys.executable, "-c", SECOND_USER, path], text=True).strip()


def test_one_holds_it_at_a_time_and_anyone_may_open_it(tmp_path):
    with locks.hold(tmp_path / "lock"):
        assert stat.S_IMODE((tmp_path / "lock").stat().st_mode) == 0o666
        with pytest.raises(BlockingIOError), locks.hold(tmp_path / "lock", wait=False):
            pass
    with locks.hold(tmp_path / "lock", wait=False):
        pass


@pytest.mark.skipif(os.name == "nt", reason="needs Unix's users")
@pytest.mark.parametrize("mode", [0o666, 0o444])
def test_a_second_user_shares_the_lock_file_that_the_first_left(mode):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        path = Path(folder, "lock")
        with locks.hold(path):
            path.chmod(mode)
            assert second_user(path) == "held"
        path.touch()
        path.chmod(mode)
        assert second_user(path) == "taken"
