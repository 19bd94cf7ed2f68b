"""Python runs this in each process that `launch` starts, those that Lightning spawns included."""

import atexit
import os
import time


@atexit.register
def let_gloo_go_idle():
    """Its thread takes the GIL to free the last tensors, and aborts once Python is finalizing."""
    if "LOCAL_RANK" in os.environ:
        time.sleep(1)
