"""Sizes in bytes that print for people."""

_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB")


class Size(int):
    """A number of bytes that prints as `773.52 MiB`. Zero stands for an unknown size."""

    def __repr__(self) -> str:
        for power, unit in reversed(list(enumerate(_UNITS, start=1))):
            if self >= 1024**power:
                return f"{self / 1024**power:.2f} {unit}"
        return f"{int(self)} bytes" if self else "Unknown size"

    def __add__(self, other: int) -> "Size":
        return Size(int(self) + other)
