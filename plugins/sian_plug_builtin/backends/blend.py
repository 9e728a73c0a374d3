"""A weighted sum of other backends. On the same terms, that is still an additive model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sian_plug import Array, Backend, Job, Problem, Refusal, Shapes, SianError, State, Term, bounded
from sian_plug_builtin.losses import validation_loss

PULL = 20.0  # the penalty towards equal shares, in units of one validation row's loss


@dataclass(frozen=True)
class BlendedShapes(Shapes):
    names: Sequence[str]
    members: Sequence[Shapes]
    shares: Sequence[float]

    def contributions(self, X: Array) -> Array:
        return self._mixed(lambda member: member.contributions(X))

    def contribution(self, X: Array, index: int) -> Array:
        return self._mixed(lambda member: member.contribution(X, index))

    def total_contribution(self, X: Array) -> Array:
        return self._mixed(lambda member: member.total_contribution(X))

    def _mixed(self, values: Callable[[Shapes], Array]) -> Array:
        parts = zip(self.shares, self.members, strict=True)
        return np.asarray(sum(share * np.asarray(values(each), float) for share, each in parts))

    def state(self) -> State:
        states = [member.state() for member in self.members]
        return {"names": self.names, "states": states, "shares": self.shares}


@dataclass(frozen=True)
class BlendBackend(Backend):
    """A weighted sum of other backends on the same terms: by default, spline, trees and mlp.

    The weights lie from 0 to 1 and minimize the validation loss, with a slight pull towards equal
    weights. Members that can, such as `spline`, are then refitted with the validation rows, and
    keep their weights. A blend has no bands.

    Parameters
    ----------
    members : tuple of str or Backend, default=("spline", "trees", "mlp")
        Any installed backends. A member takes its own options, as in `--set trees.depth=4`.
    short_members : int, default=1
        How many of the first members make short fits: those of the selector `loss`, and those of a
        table of under 40 rows.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=BlendBackend(members=("trees", "node")))
    """

    name = "blend"
    members: tuple[Any, ...] = ("spline", "trees", "mlp")
    short_members: int = bounded(1, ge=1)

    def with_plugins(self, make: Callable[[str, Any], Any]) -> Self:
        if not self.members or self.name in self.members:
            raise SianError("blend.members must name one or more other backends.")
        return replace(self, members=tuple(make("backend", each) for each in self.members))

    def made_of(self) -> list[Backend]:
        return [_backend(each)() if isinstance(each, str) else each for each in self.members]

    def refusal(self, problem: Problem, job: Job) -> str | None:
        return next(filter(None, (each.refusal(problem, job) for each in self.made_of())), None)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        backends = self.made_of()[: None if job.effort >= 1 else self.short_members]
        members = [
            backend.fit(problem, terms, job.named(str(index)).part(index, len(backends)))
            for index, backend in enumerate(backends)
        ]
        shares = _shares(members, problem) if len(members) > 1 else [1.0]
        return BlendedShapes([backend.name for backend in backends], members, shares)

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        """Refit the members that can. No rows are left to judge new shares by, so they stay."""
        assert isinstance(shapes, BlendedShapes)
        backends = self.made_of()
        members = [
            backends[index].refit(member, problem, job.named(str(index)))
            for index, member in enumerate(shapes.members)
        ]
        return replace(shapes, members=members)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        stored = zip(state["names"], state["states"], strict=True)
        members = [_backend(name).restore(own) for name, own in stored]
        return BlendedShapes(state["names"], members, state["shares"])


def _backend(name: str) -> Any:
    from sian_plug import installed

    try:
        return installed().get("backend", name)
    except SianError:
        raise Refusal(f"The blend needs the backend {name!r}, which is not installed.") from None


def _shares(members: Sequence[Shapes], problem: Problem) -> list[float]:
    """The members' weights with the lowest validation loss. A sum below one shrinks the fit."""
    from scipy.optimize import minimize

    rows = problem.validation
    fits = np.stack([member.total_contribution(rows.X) for member in members], axis=-1)
    even = np.full(len(members), 1 / len(members))
    # The penalty is relative to the loss, so without noise the better member can get all weight.
    unit = validation_loss(fits @ even, problem) or 1.0

    def cost(shares: Array) -> float:
        penalty = PULL / len(rows) * float(np.sum((shares - even) ** 2))
        return validation_loss(fits @ shares, problem) / unit + penalty

    return list(minimize(cost, even, bounds=[(0, 1)] * len(members)).x.tolist())
