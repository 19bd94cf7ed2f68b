"""Builds each C file as a module beside its wrapper. The rest is in pyproject.toml."""

import os
from pathlib import Path

from setuptools import Extension, setup

# A fused multiply-add rounds differently, and kernels must match their twins to the bit.
FLAGS = [] if os.name == "nt" else ["-O3", "-ffp-contract=off"]

setup(
    ext_modules=[
        Extension(
            ".".join(("feedline", *source.with_suffix("").parts)),
            sources=[source.as_posix()],
            depends=[header.as_posix() for header in source.parent.glob("*.h")],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=FLAGS,
            py_limited_api=True,
            optional=True,  # Without a compiler, the plain twins run.
        )
        for package in ("engine", "pipeline")
        for source in sorted(Path(package).rglob("*.c"))
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
