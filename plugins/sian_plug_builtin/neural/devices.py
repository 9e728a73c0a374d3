"""Which device `--device` stands for."""

import torch


def why_unavailable(name: str) -> str | None:
    if name == "cuda" and not torch.cuda.is_available():
        return "torch finds no CUDA device here; use the device cpu or auto"
    if name == "mps" and not torch.backends.mps.is_available():
        return "torch finds no MPS device here; use the device cpu or auto"
    return None


def device_named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)
