"""Lookups whose gradients are the same on every run.

Where an index repeats, a gradient is a sum, and its rounding depends on the order of the additions.
torch fixes that order for `gather` and `index_select` on the CPU, and for plain indexing on CUDA.
"""

import torch
from torch import Tensor


def select(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`."""
    return values.index_select(0, indices) if values.is_cpu else values[indices]


def look_up(table: Tensor, slots: Tensor) -> Tensor:
    """`table[feature, channel, slots[feature, channel, row]]`."""
    return table.gather(2, slots) if table.is_cpu else by_indexing(table, slots)


def by_indexing(table: Tensor, slots: Tensor) -> Tensor:
    features, channels = (torch.arange(size, device=table.device) for size in table.shape[:2])
    return table[features[:, None, None], channels[:, None], slots]
