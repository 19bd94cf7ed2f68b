"""Arrays as PyTorch's tensors, on the CPU or on their way to a device."""

from typing import Any, NamedTuple

import numpy as np

from ...engine.util.lazy import lazy_import

torch = lazy_import("torch", extra="torch")


def as_tensor(array: np.ndarray) -> Any:
    if (kind := array.dtype.kind) == "O":
        return array.tolist()
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if kind == "V":  # NumPy's word for bfloat16, the only such dtype that a tensor can have.
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


class _Arriving:
    def __init__(self, tensor: Any, copied: Any) -> None:
        self.tensor, self.copied = tensor, copied


class Transfer(NamedTuple):
    """To a GPU, copies go from pinned memory on a `stream` beside the one that trains."""

    device: Any
    stream: Any

    @classmethod
    def to(cls, device: Any) -> "Transfer":
        """Call it on the consumer's thread, whose current GPU is the one that `cuda` means."""
        device = torch.device(device)
        stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        return cls(stream.device if stream else device, stream)

    def send(self, array: np.ndarray) -> Any:
        if not isinstance(tensor := as_tensor(array), torch.Tensor):
            return tensor
        if not self.stream:
            return tensor.to(self.device)
        with torch.cuda.device(self.device), torch.cuda.stream(self.stream):
            tensor = tensor.pin_memory().to(self.device, non_blocking=True)
            return _Arriving(tensor, self.stream.record_event())

    def receive(self, value: Any) -> Any:
        if not isinstance(value, _Arriving):
            return value
        training = torch.cuda.current_stream(self.device)
        training.wait_event(value.copied)
        value.tensor.record_stream(training)  # Or its memory could be reused during the step.
        return value.tensor
