"""Fits a small net for every term, and a large one too for the few terms with fine detail."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sian_plug import Job, Problem, Shapes, Term
from sian_plug_builtin.neural.banks import Bank, train_together
from sian_plug_builtin.neural.detail import terms_with_detail
from sian_plug_builtin.neural.embedding import even_waves, fading_waves
from sian_plug_builtin.neural.options import TermNetOptions
from sian_plug_builtin.neural.shapes import DetailedShapes, TermNets

LARGE_CHANNELS = 48
# The second fit's shares of the first's. Large nets learn in fewer steps, and are noisier.
SECOND_EFFORT, SECOND_RATE = 0.5, 0.5
MOST_BATCH_GROWTH = 16  # which bounds the memory of a step


def fit_shapes(
    nets: TermNets, problem: Problem, terms: Sequence[Term], options: TermNetOptions, job: Job
) -> Shapes:
    options = _for_every_row(options, len(problem.train))
    small = Bank(nets, fading_waves, problem, terms, options, job)
    # In a short fit, what is left may only be what there was no time for.
    if job.effort < 1 or not options.large_nets:
        return train_together([small], problem, options, job)[0]
    (plain,) = train_together([small], problem, options, job.part(0, 2))
    if not (detailed := terms_with_detail(plain, problem, terms, options.large_nets)):
        return plain

    fine = replace(options, channels=LARGE_CHANNELS, knots=2 * options.knots)
    waves = partial(even_waves, size=nets.wave_size)
    large = Bank(nets.enlarged(), waves, problem, detailed, fine, job.named("large"))
    # The small nets start afresh, so that they don't keep their attempts at that detail.
    slower = replace(options, learning_rate=SECOND_RATE * options.learning_rate)
    second = replace(job.part(1, 2), effort=SECOND_EFFORT * job.effort)
    both = DetailedShapes(*train_together([small, large], problem, slower, second))

    def validation_loss(shapes: Shapes) -> float:
        rows = problem.validation
        return problem.objective.relative_loss(shapes.total_contribution(rows.X), rows)

    return min(plain, both, key=validation_loss)


def _for_every_row(options: TermNetOptions, rows: int) -> TermNetOptions:
    """The options with a batch so large that their steps reach every row of a long table."""
    needed = min(math.ceil(rows / options.steps), MOST_BATCH_GROWTH * options.batch)
    return replace(options, batch=max(options.batch, needed))
