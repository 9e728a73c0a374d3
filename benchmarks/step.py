"""Time one training step of many small nets: block-sparse, as a loop, and as a masked matrix.

    python benchmarks/step.py [--device cuda] [--quick] [--compile]

It needs only torch, numpy, pandas, scikit-learn and the checkout.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

sys.path += [str(Path(__file__).parents[1] / folder) for folder in (".", "plugins", "benchmarks")]

from harness import Results, record
from sian_plug_builtin.neural.blocks import Blocks
from sian_plug_builtin.neural.lookups import select

HIDDEN, FEATURES = (16, 12, 8), 30  # the SIAN paper's nets, on pairs
WIDTHS = (2, *HIDDEN, 1)
Forward = Callable[[Tensor], Tensor]
Built = tuple[Forward, list[Tensor]]


def blocks(pairs: Tensor, is_compiled: bool = False) -> Built:
    """As the `mlp` backend has it: all weights are views of one vector."""
    nets = Blocks(HIDDEN)
    start = nets.start(len(pairs), 2, 1, 1, torch.Generator().manual_seed(0))
    vector = torch.cat([each.flatten() for each in start.values()]).to(pairs.device)
    sizes = [each.numel() for each in start.values()]

    def forward(X: Tensor) -> Tensor:
        parts = zip(start.items(), vector.split(sizes), strict=True)
        weights = {name: part.view(each.shape) for (name, each), part in parts}
        inputs = select(X.T.contiguous(), pairs.flatten()).view(len(pairs), 2, -1)
        return nets(weights, inputs).sum(dim=0)[0]

    return torch.compile(forward) if is_compiled else forward, [vector.requires_grad_()]


def loop(pairs: Tensor) -> Built:
    def net() -> nn.Module:
        layers = [each for widths in pairwise(WIDTHS) for each in (nn.Linear(*widths), nn.ReLU())]
        return nn.Sequential(*layers[:-1])

    nets, columns = nn.ModuleList(net() for _ in pairs).to(pairs.device), list(pairs)

    def forward(X: Tensor) -> Tensor:
        return sum(net(X[:, pair]) for net, pair in zip(nets, columns, strict=True))[:, 0]

    return forward, list(nets.parameters())


def masked(pairs: Tensor) -> Built:
    shapes = [(len(pairs) * fan_in, len(pairs) * fan_out) for fan_in, fan_out in pairwise(WIDTHS)]
    layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes).to(pairs.device)
    masks = [
        torch.block_diag(*torch.ones(len(pairs), fan_out, fan_in)).to(pairs.device)
        for fan_in, fan_out in pairwise(WIDTHS)
    ]

    def forward(X: Tensor) -> Tensor:
        values = X[:, pairs.flatten()]
        for index, (layer, mask) in enumerate(zip(layers, masks, strict=True)):
            values = values.relu() if index else values
            values = nn.functional.linear(values, layer.weight * mask, layer.bias)
        return values.sum(dim=1)

    return forward, list(layers.parameters())


def median_seconds(work: Callable[[], object], device: str, budget: float) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < budget:
        started = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times[2:])  # the first two warm up


def step_seconds(built: Built, rows: int, device: str, budget: float) -> float:
    forward, weights = built
    X, y = torch.randn(rows, FEATURES, device=device), torch.randn(rows, device=device)
    optimizer = torch.optim.AdamW(weights, 1e-4, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        (forward(X) - y).square().mean().backward()
        optimizer.step()

    return median_seconds(step, device, budget)


def steps(device: str, is_quick: bool, is_compiled: bool) -> Results:
    rows, (terms, budget) = 256, (20, 0.05) if is_quick else (400, 3)
    pairs = torch.rand(terms, FEATURES).argsort(dim=1)[:, :2].contiguous().to(device)
    forms = {"loop over the terms": loop, "dense masked matrix": masked, "block-sparse": blocks}
    if is_compiled:
        forms["block-sparse, compiled"] = lambda pairs: blocks(pairs, is_compiled=True)
    seconds = {
        name: step_seconds(form(pairs), rows, device, budget) for name, form in forms.items()
    }

    square = torch.randn(2048, 2048, device=device)
    peak = 2 * len(square) ** 3 / median_seconds(lambda: square @ square, device, budget)
    # Each layer takes three products, but the first needs no slope by its inputs.
    products = [fan_in * fan_out for fan_in, fan_out in pairwise(WIDTHS)]
    operations = 2 * terms * rows * (3 * sum(products) - products[0])
    for name, each in seconds.items():
        yield {
            "Form": name,
            "Milliseconds a step": f"{each * 1e3:.1f}",
            "Times the loop's speed": f"{seconds['loop over the terms'] / each:.1f}",
            "Useful arithmetic, over a large matrix product's": f"{operations / each / peak:.1%}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--quick", action="store_true", help="use 20 nets, and store nothing")
    parser.add_argument(
        "--compile", action="store_true", help="add torch.compile; needs a C++ compiler"
    )
    given = parser.parse_args()
    gpu = torch.cuda.get_device_name() if given.device == "cuda" else ""
    record(
        f"step.{given.device}", steps(given.device, given.quick, given.compile), given.quick, gpu
    )


if __name__ == "__main__":
    main()
