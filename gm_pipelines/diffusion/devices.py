"""Where a pipeline runs."""

import torch


def choose_device(name: str, pays: bool) -> torch.device:
    """The device of that name. "auto" is a GPU, if there is one and the job `pays` for it."""
    if name == "auto":
        return torch.device("cuda" if pays and torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"`device` {name!r} cannot be used: {str(error).splitlines()[0]}"
        ) from None
    return torch.device(name)
