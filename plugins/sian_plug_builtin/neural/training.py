"""One training loop for every net. A net is a function of named weights and a batch."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from sian_plug import Array, Job, Problem, Rows, SianError
from sian_plug_builtin.neural.options import TrainingOptions

Weights = dict[str, Tensor]
Net = Callable[[Weights, Tensor], Tensor]  # inputs (rows, …) to a fit (rows, outputs)

FEWEST_STEPS = 600  # `epochs` never cuts a full fit below this, however small the table
CHECKS = 20  # how often a full fit computes the validation loss
PATIENCE = 6  # checks without a better validation loss, after which training stops
WARM_UP = 0.15  # share of the steps
AVERAGED = 0.03  # share of the steps that the weight average remembers
CHECK_BATCH = 512


def device_named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def uniform(generator: torch.Generator, bound: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(-bound, bound, generator=generator)


def with_prefix(weights: Weights, prefix: str) -> Weights:
    """The weights whose names have a prefix, under their names without it."""
    return {n.removeprefix(prefix): weight for n, weight in weights.items() if n.startswith(prefix)}


def train(
    net: Net,
    start: Weights,
    encode: Callable[[Array], Array],
    problem: Problem,
    options: TrainingOptions,
    job: Job,
    penalty: Callable[[Weights], Tensor],
) -> Weights:
    """Train a net, and return the averaged weights with the lowest validation loss, on the CPU."""
    device, objective = device_named(job.device), problem.objective

    def on_device(rows: Rows) -> list[Tensor]:
        arrays = encode(rows.X), objective.targets(rows.y), rows.weight, rows.offset
        return [torch.tensor(each, dtype=torch.float32, device=device) for each in arrays]

    inputs, targets, row_weights, offset = on_device(problem.train)
    validation = on_device(problem.validation)

    # All weights live in one vector, so that a step is a few operations whatever the net.
    vector = torch.cat([weight.flatten() for weight in start.values()]).to(device).requires_grad_()
    sizes = [weight.numel() for weight in start.values()]

    def named(vector: Tensor) -> Weights:
        parts = zip(start.items(), vector.split(sizes), strict=True)
        return {name: part.view(weight.shape) for (name, weight), part in parts}

    def validation_loss(vector: Tensor) -> float:
        weights, (inputs, targets, row_weights, offset) = named(vector), validation
        fit = torch.cat([net(weights, part) for part in inputs.split(CHECK_BATCH)])
        return float(objective.loss(offset + fit, targets, torch) @ row_weights)

    steps = _steps(options, len(problem.train), job.effort)
    optimizer = _optimizer(vector, options)
    average = vector.detach().clone()
    best, best_loss, stale = average, math.inf, 0
    batches = _batches(len(problem.train), options.batch, job.seed, device)
    checks = math.ceil(CHECKS * math.sqrt(job.effort))
    for step in range(1, steps + 1):
        rows, weights = next(batches), named(vector)
        fit = net(weights, inputs[rows])
        slope = objective.gradient(offset[rows] + fit.detach(), targets[rows], torch)
        # This surrogate has the mean loss's gradient, and avoids differentiating the loss.
        total = (fit * (slope * (row_weights[rows, None] / len(rows)))).sum() + penalty(weights)
        if options.l1:
            total = total + options.l1 * vector.abs().sum()
        (vector.grad,) = torch.autograd.grad(total, vector)
        if options.optimizer == "adamw":
            optimizer.param_groups[0]["lr"] = options.learning_rate * _one_cycle(step / (steps + 1))
        optimizer.step()
        average.lerp_(vector.detach(), 1 / max(1, min(step, AVERAGED * steps)))

        if step * checks // steps > (step - 1) * checks // steps:
            job.progress(step / steps)
            if (loss := validation_loss(average)) < best_loss:
                best, best_loss, stale = average.clone(), loss, 0
            elif (stale := stale + 1) >= PATIENCE and step >= steps / 2:
                break
    if not math.isfinite(best_loss):
        raise SianError("Training diverged. Lower the net's learning_rate.")
    return named(best.cpu())


def _steps(options: TrainingOptions, rows: int, effort: float) -> int:
    by_epochs = max(FEWEST_STEPS, options.epochs * rows / options.batch)
    return math.ceil(min(options.steps, by_epochs) * effort)


def _optimizer(vector: Tensor, options: TrainingOptions) -> torch.optim.Optimizer:
    rate, decay = options.learning_rate, options.weight_decay
    if options.optimizer == "adagrad":
        return torch.optim.Adagrad([vector], rate, weight_decay=decay)
    return torch.optim.AdamW([vector], rate, betas=(0.9, 0.99), weight_decay=decay, fused=True)


def _one_cycle(done: float) -> float:
    if done < WARM_UP:
        return done / WARM_UP
    return (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2


def _batches(rows: int, size: int, seed: int, device: torch.device) -> Iterator[Tensor]:
    # Shuffled on the CPU, so that every device sees the same batches. From pinned memory, the
    # copy doesn't wait for the steps that CUDA has queued.
    generator, is_cuda = torch.Generator().manual_seed(seed), device.type == "cuda"
    while True:
        order = torch.randperm(rows, generator=generator)
        order = (order.pin_memory() if is_cuda else order).to(device, non_blocking=is_cuda)
        yield from order.tensor_split(math.ceil(rows / size))
