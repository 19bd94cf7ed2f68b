"""`pets` from an S3 server on loopback that is slow to answer, and from local files."""

import contextlib
import importlib
import statistics
import sys
from pathlib import Path

from contestants import HERE, Contestant, rates_in_turns, require_equal
from tables import mebibytes, table, with_spread

DELAY = 0.030


def main(inputs, rounds, seconds):
    sys.path.append(str(HERE.parents[1] / "tests" / "support"))
    s3 = importlib.import_module("s3_server")
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(s3.running_server())
        with s3.client_environment(port) as client:
            local = inputs / "prepared" / "oxford_iiit_pet"
            client.put(str(local), f"{s3.BUCKET}/{local.name}", recursive=True)
        stack.enter_context(s3.delaying_proxy(port, DELAY))
        contestants = {
            name: Contestant(stack, "Feedline", "pets", inputs, *options)
            for name, options in {"Local": [], "S3": [f"--data-dir=s3://{s3.BUCKET}"]}.items()
        }
        require_equal("pets", {name: each.output for name, each in contestants.items()})
        rates = rates_in_turns(contestants, contestants["S3"].output["count"], rounds, seconds)
        peaks = {name: each.peak for name, each in contestants.items()}
    medians = {name: statistics.median(values) for name, values in rates.items()}
    rows = [
        [
            name,
            with_spread(values),
            f"{medians[name] / medians['Local']:.0%}",
            mebibytes(peaks[name]),
        ]
        for name, values in rates.items()
    ]
    print(
        f"`pets` from SeaweedFS on loopback, through a proxy that adds {DELAY * 1000:.0f} ms to "
        "each request. Both run on the same cores as the loader.\n"
    )
    print(table(["Files", "Examples a second", "Share", "Peak MiB"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
