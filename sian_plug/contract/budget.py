"""The number of rows that a detector may have its reference predict."""

from sian_plug.contract.errors import Refusal


class Budget:
    """Counts the rows that a detector has its reference predict, and holds any limit on them.

    The core shares the limit among the orders of a search. A detector asks `samples` each time
    before it probes.

    Parameters
    ----------
    limit : int or None, default=None
        The most rows for the whole search. None sets no limit.

    Attributes
    ----------
    spent : int
        The rows predicted so far.

    Examples
    --------
    A sample that costs 4 predictions for each of 45 pairs:

    >>> from sian_plug import Budget
    >>> Budget().samples(usual=1024, cost=4 * 45), Budget(9000).samples(usual=1024, cost=4 * 45)
    (1024, 50)
    """

    def __init__(self, limit: int | None = None) -> None:
        self.limit, self.spent = limit, 0
        self._until = limit or 0

    @property
    def allowance(self) -> int | None:
        """The rows that may still be predicted for the present order, or None without a limit."""
        return None if self.limit is None else max(self._until - self.spent, 0)

    def samples(self, usual: int, cost: int) -> int:
        """Return how many samples to take, if each has the reference predict `cost` rows.

        That is `usual` without a limit, and otherwise as many as the allowance pays for.

        Raises
        ------
        Refusal
            If it doesn't pay for one.
        """
        if (allowance := self.allowance) is None:
            return usual
        if allowance < cost:
            raise Refusal(
                f"A budget of {self.limit:,} is too small: one sample needs {cost:,} predictions, "
                f"and {allowance:,} are left for it."
            )
        return allowance // max(cost, 1)

    def allot(self, share: float) -> None:
        """Give the next order a share of what is left. Only the core calls this."""
        if self.limit is not None:
            self._until = self.spent + int(share * (self.limit - self.spent))
