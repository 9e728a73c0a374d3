"""A sparse ReLU net that learns to imitate the reference."""

import numpy as np
import torch
from torch import nn

from sian_plug import Array, Evidence

ROWS, BATCH, WIDTH = 20_000, 256, 64


def train_student(evidence: Evidence, steps: int, l1: float) -> list[Array]:
    """The weights of its interaction net, layer by layer."""
    # The reference can label any row, so shuffling each column gives as many as we like.
    X = evidence.rng.permuted(evidence.sample(ROWS), axis=0)
    link = evidence.reference.predict(X)
    scores = np.ma.masked_invalid(X)
    scores = ((scores - scores.mean(axis=0)) / scores.std(axis=0)).filled(0)
    x = torch.tensor(scores, dtype=torch.float32)
    y = torch.tensor(link - link.mean(axis=0), dtype=torch.float32)
    y /= y.std().clamp(min=1e-30)

    torch.manual_seed(evidence.rng.integers(2**31))
    layers = [nn.Linear(x.shape[1], WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, y.shape[1])]
    net = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    # Main effects have an unpenalized model of their own, so that they stay out of the net.
    hinges = (x[:, :, None] - torch.linspace(-2, 2, 12)).relu().flatten(1)
    mains = nn.Linear(hinges.shape[1], y.shape[1])

    optimizer = torch.optim.Adam([*net.parameters(), *mains.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for rows in torch.randint(ROWS, (steps, BATCH)):
        error = (net(x[rows]) + mains(hinges[rows]) - y[rows]).square().mean()
        optimizer.zero_grad()
        (error + l1 * sum(layer.weight.abs().sum() for layer in layers)).backward()
        optimizer.step()
        schedule.step()
    return [layer.weight.detach().numpy() for layer in layers]
