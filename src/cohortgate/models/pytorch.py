"""torch, which is an extra, and the device that it computes on."""

from cohortgate.core.errors import InputError

__all__ = ["device_named", "torch"]


class MissingTorchError(InputError, ImportError):
    """Bad usage to the command line, and a failed import to Python."""


try:
    import torch
except ModuleNotFoundError as error:
    raise MissingTorchError(f"This needs PyTorch ({error}). Run `pip install 'cohortgate[torch]'`.") from None


def device_named(name: str) -> torch.device:
    """Return the named device, or refuse it if it is absent. `auto` is the first GPU, or the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device {name!r} cannot be used: {str(error).splitlines()[0].rstrip('.')}. "
            "Set `device` to cpu or auto."
        ) from None
