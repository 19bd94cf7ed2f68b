"""Compiles the kernels: the modules that begin with `# cython:`. The rest is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, errors, setup
from setuptools.command.build_ext import build_ext

PACKAGES = "engine", "pipeline"
# A fused multiply-add rounds differently, and kernels must match TensorFlow to the bit.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
HEADERS = sorted(path for name in PACKAGES for path in Path(name).rglob("*.h"))
INCLUDED = sorted({header.parent.as_posix() for header in HEADERS})  # Each has its .pxd beside it.
IS_LIMITED = not sysconfig.get_config_var("Py_GIL_DISABLED")  # Free-threaded Python refuses it.


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(("feedline", *source.with_suffix("").parts)),
        sources=[source.as_posix()],
        depends=[header.as_posix() for header in HEADERS],
        include_dirs=INCLUDED,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * IS_LIMITED,
        py_limited_api=IS_LIMITED,
    )


class BuildKernels(build_ext):
    def run(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        for each in self.extensions:
            each.extra_compile_args = [*FLAGS, *os.environ.get("CFLAGS", "").split()]
        try:
            super().run()
        except (errors.CCompilerError, errors.ExecError, errors.PlatformError) as error:
            raise errors.CompileError(
                f"Feedline needs a C compiler and Python's headers, and compiling failed: {error}. "
                "On Debian or Ubuntu, install build-essential and python3-dev; on macOS, run "
                "xcode-select --install."
            ) from error


sources = sorted(path for name in PACKAGES for path in Path(name).rglob("_*.py"))
kernels = [source for source in sources if source.read_bytes().startswith(b"# cython:")]
setup(
    ext_modules=cythonize(
        list(map(extension, kernels)), build_dir="build/cython", include_path=INCLUDED, quiet=True
    ),
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_LIMITED else {},
)
