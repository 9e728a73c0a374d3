"""The outcome of a stage: its result, or the reason why it has none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from typing import Any

from sian_plug.comparison.records import Status
from sian_plug.contract.errors import Refusal, SianError, explained, notes, on_command_line

MOST_NOTES = 1000


@dataclass(frozen=True)
class Outcome:
    status: Status
    result: Any = None
    reason: str | None = None
    notes: list[str] = field(default_factory=list)
    cached: bool = False
    is_mistake: bool = False  # whether it failed with a `SianError`, which names what to put right

    def repeat_notes(self) -> None:
        """Log the stage's notes again in this process, where the user sees them."""
        for note in self.notes:
            notes.warning(note)


def outcome_of(work: Callable[[], Any]) -> Outcome:
    """Call `work`, and capture its result or its exception, and the notes that it logs."""
    handler = BufferingHandler(MOST_NOTES)
    notes.addHandler(handler)
    try:
        with on_command_line():
            result = work()
        return Outcome("ok", result, notes=[record.getMessage() for record in handler.buffer])
    except Refusal as refusal:
        return Outcome("skipped", reason=str(refusal))
    except (Exception, SystemExit) as error:
        return Outcome("failed", reason=explained(error), is_mistake=isinstance(error, SianError))
    finally:
        notes.removeHandler(handler)
