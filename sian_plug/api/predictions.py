"""What `predict` writes. A long file is taken in parts, so that it needs no more memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sian_plug.model.additive import Model
from sian_plug.tables.encoding.deciding_rows import deciding_rows, joined
from sian_plug.tables.encoding.unfamiliar import Unfamiliar
from sian_plug.tables.names import columns_of
from sian_plug.tables.new_rows import lined_up, read_new_parts, without_empty_rows
from sian_plug.tables.reading import Kind, ReadOptions

PART_ROWS = 20_000


@dataclass(frozen=True)
class FilePredictions:
    """The fields after `reading` are the options of `predict`."""

    model: Model
    path: Path
    reading: ReadOptions
    keep: Sequence[str] = ()  # each a column, or several with commas between
    contributions: bool = False
    reasons: int | None = None
    threshold: float | None = None
    interval: float | None = None
    times: Sequence[str] = ()

    def parts(self, strict: bool = False) -> Iterator[pd.DataFrame]:
        """The output. Its notes, and any refusal under `strict`, follow the last part."""
        model, unfamiliar = self.model, Unfamiliar(self.model.schema)
        frames, deciding = self._first_reading()
        for frame in frames:
            kept = [n for names in self.keep for n in columns_of(self.path, names, frame.columns)]
            rows = without_empty_rows(frame)
            parser = model.parser(joined(rows, deciding), self.reading)
            is_own = parser.frame.index.isin(rows.index)
            unfamiliar.add(parsed := model.schema.parse(parser, model.used)[is_own])
            X, exposure = model.schema.encode(parsed), model.exposure(parser)
            predict = model.explained_predictions if self.contributions else model.predictions
            output = predict(X, None if exposure is None else exposure[is_own], self.threshold)
            if self.interval is not None:
                output = _inserted(
                    output, model.interval(output.prediction.to_numpy(), self.interval), 1
                )
            if self.times:
                names = [f"survival_{each}" for each in self.times]
                curves = pd.DataFrame(model.survival(X, self.times), columns=names)
                output = _inserted(output, curves.loc[:, ~curves.columns.duplicated()], 1)
            if self.reasons:
                output = _inserted(output, model.reasons(parsed, X, self.reasons), output.shape[1])
            yield lined_up(output, rows.index, frame[kept])
        unfamiliar.report(strict)

    def _first_reading(self) -> tuple[Iterator[pd.DataFrame], pd.DataFrame]:
        """The file's parts, and the rows that decide the notation of all of them.

        A file of several parts is read twice. It gives its notes twice, and the command shows one.
        """
        frames = self._frames()
        first = next(frames)
        deciding = None
        for frame in frames:
            deciding = self._deciding(first) if deciding is None else deciding
            deciding = self._deciding(joined(frame, deciding))
        return (iter([first]), first.iloc[:0]) if deciding is None else (self._frames(), deciding)

    def _frames(self) -> Iterator[pd.DataFrame]:
        schema, target = self.model.schema, self.model.target
        return read_new_parts(self.path, self.reading, schema, target, True, PART_ROWS)

    def _deciding(self, frame: pd.DataFrame) -> pd.DataFrame:
        rows = without_empty_rows(frame)
        parser = self.model.parser(rows, self.reading)
        kinds: dict[str, Kind] = dict.fromkeys(self.model.target.spellings, "number")
        kinds |= {each.name: each.kind for each in self.model.schema.columns_for(self.model.used)}
        present = [(name, kind) for name, kind in kinds.items() if name in parser.frame]
        return rows.iloc[deciding_rows(parser, present)]


def _inserted(output: pd.DataFrame, more: pd.DataFrame, place: int) -> pd.DataFrame:
    output = output.rename(columns={name: f"{name} (term)" for name in more})
    return pd.concat([output.iloc[:, :place], more, output.iloc[:, place:]], axis=1)
