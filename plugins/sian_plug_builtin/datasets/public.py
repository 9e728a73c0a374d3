"""The public tables of the SIAN paper, prepared as in its authors' code, and Adult."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, ClassVar

import numpy as np

from sian_plug import Dataset, Table, bounded

if TYPE_CHECKING:
    import pandas as pd

UCI = "https://archive.ics.uci.edu/static/public/"
CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Archived(Dataset):
    """A table in a zip archive. No checksum is known, so its files are checked by their shapes.

    Parameters
    ----------
    url : str
        The address of the zip archive, which can be changed to a mirror.

    Examples
    --------
    >>> from sian_plug_builtin import Bike
    >>> table = Bike().load()  # doctest: +SKIP
    """

    shapes: ClassVar[dict[str, tuple[int, int]]]  # of each file
    format: ClassVar[dict[str, Any]] = {}  # for `pandas.read_csv`
    url: str = ""

    @abstractmethod
    def table(self, *frames: pd.DataFrame) -> Table:
        """The table that the files make."""

    def wanted(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The rows to keep of a part of a file."""
        return chunk

    def load(self) -> Table:
        from sian_plug_builtin.datasets.files import opened

        with opened(list(self.shapes), self.url) as files:
            return self.table(*map(self._read, files, self.shapes.values()))

    def _read(self, file: IO[bytes], shape: tuple[int, int]) -> pd.DataFrame:
        import pandas as pd

        kept, rows = [], 0
        for chunk in pd.read_csv(file, chunksize=CHUNK_ROWS, **self.format):
            kept.append(self.wanted(chunk))
            rows += len(chunk)
        frame = pd.concat(kept)
        if (rows, frame.shape[1]) != shape:
            raise ValueError(
                f"{rows:,} rows and {frame.shape[1]} columns, not {shape[0]:,} and {shape[1]}"
            )
        return frame


@dataclass(frozen=True)
class Bike(Archived):
    """Hourly bike rentals, on a log scale (Fanaee-T and Gama, UCI).

    It has the 17,379 rows of `hour.csv`, and the target is log(1 + `cnt`). The day of the month is
    added, and `instant`, `dteday`, `casual` and `registered` are dropped. The test rows are random,
    where the paper's are the latest.
    """

    name = "bike"
    shapes: ClassVar = {"hour.csv": (17_379, 17)}
    url: str = f"{UCI}275/bike+sharing+dataset.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        (hours,) = frames
        frame = hours.assign(day=hours["dteday"].str[-2:].astype(int), cnt=np.log1p(hours["cnt"]))
        # "casual" and "registered" add up to the count, and would leak it.
        return Table(frame.drop(columns=["instant", "dteday", "casual", "registered"]), "cnt")


@dataclass(frozen=True)
class Wine(Archived):
    """The rated quality of white and red wines (Cortez et al., UCI).

    It joins `winequality-white.csv` and `winequality-red.csv` into 6,497 rows, and adds a column
    `red`. The target is `quality`, as a regression. The table has many duplicate rows, which the
    splits keep together. In a plain random split, over a quarter of its test rows would repeat a
    training row, which favours models that memorize.
    """

    name = "wine"
    shapes: ClassVar = {"winequality-white.csv": (4898, 12), "winequality-red.csv": (1599, 12)}
    format: ClassVar = {"sep": ";"}
    url: str = f"{UCI}186/wine+quality.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        import pandas as pd

        white, red = frames
        frame = pd.concat([white.assign(red=0), red.assign(red=1)], ignore_index=True)
        return Table(frame, "quality", "regression")


@dataclass(frozen=True)
class Energy(Archived):
    """A household's appliance energy use, split in time (Candanedo et al., UCI).

    It has the 19,735 rows of `energydata_complete.csv`, and the target is (`Appliances` − 100) /
    100. `date` becomes the seconds since midnight, the weekday and whether it is a weekend. The
    test rows are the latest fifth, and the validation rows are the latest of the rest.
    """

    name = "energy"
    shapes: ClassVar = {"energydata_complete.csv": (19_735, 29)}
    format: ClassVar = {"parse_dates": ["date"]}
    url: str = f"{UCI}374/appliances+energy+prediction.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        (readings,) = frames
        times = readings["date"]
        frame = readings.drop(columns="date").assign(
            Appliances=(readings["Appliances"] - 100) / 100,
            seconds=(times - times.dt.normalize()).dt.total_seconds(),
            weekday=times.dt.day_of_week,
            weekend=(times.dt.day_of_week >= 5).astype(int),
        )
        return Table(frame, "Appliances", in_time=True)


@dataclass(frozen=True)
class Song(Archived):
    """The year of a song, from its timbre (Bertin-Mahieux et al., UCI).

    It has the 515,345 rows of `YearPredictionMSD.txt`, of which the last 51,630 are the test rows.
    The target is `year`.
    """

    name = "song"
    shapes: ClassVar = {"YearPredictionMSD.txt": (515_345, 91)}
    format: ClassVar = {"header": None}
    test_rows: ClassVar[int] = 51_630
    url: str = f"{UCI}203/yearpredictionmsd.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        return _numbered(frames[0], "year", self.test_rows)


@dataclass(frozen=True)
class Higgs(Archived):
    """Simulated collisions with and without a Higgs boson (Baldi et al., UCI).

    `HIGGS.csv` has 11 million rows, of which the last 500,000 are the test rows. The target is
    `signal`.

    Parameters
    ----------
    rows : int, default=1_000_000
        How many of the first rows to learn from, which bounds the memory. The paper uses all 10.5
        million.
    """

    name = "higgs"
    shapes: ClassVar = {"HIGGS.csv": (11_000_000, 29)}
    format: ClassVar = {"header": None}
    test_rows: ClassVar[int] = 500_000
    url: str = f"{UCI}280/higgs.zip"
    rows: int = bounded(1_000_000, ge=10)

    def wanted(self, chunk: pd.DataFrame) -> pd.DataFrame:
        first_test_row = self.shapes["HIGGS.csv"][0] - self.test_rows
        return chunk[(chunk.index < self.rows) | (chunk.index >= first_test_row)]

    def table(self, *frames: pd.DataFrame) -> Table:
        return _numbered(frames[0], "signal", self.test_rows)


@dataclass(frozen=True)
class Adult(Archived):
    """Whether a census income is over $50,000 (Becker and Kohavi, UCI).

    It has the 48,842 rows of `adult.data` and `adult.test`, of which the second holds the test
    rows. The target is `income`, and `?` is a missing value.
    """

    name = "adult"
    shapes: ClassVar = {"adult.data": (32_561, 15), "adult.test": (16_281, 15)}
    format: ClassVar = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    columns: ClassVar = (
        *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status"),
        *("occupation", "relationship", "race", "sex", "capital-gain", "capital-loss"),
        *("hours-per-week", "native-country", "income"),
    )
    url: str = f"{UCI}2/adult.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        import pandas as pd

        frame = pd.concat(frames, ignore_index=True).set_axis(self.columns, axis=1)
        # The test file's labels end in a full stop.
        frame["income"] = frame["income"].str.removesuffix(".")
        return Table(frame, "income", test_rows=len(frames[1]))


@dataclass(frozen=True)
class Housing(Archived):
    """California house values in the 1990 census (Pace and Barry).

    It has the 20,640 rows of `california_housing.csv`, in scikit-learn's form, and the target is
    `MedHouseVal`. Unless you give it a `url`, it is downloaded through scikit-learn.
    """

    name = "housing"
    shapes: ClassVar = {"california_housing.csv": (20_640, 9)}

    def table(self, *frames: pd.DataFrame) -> Table:
        return Table(frames[0], "MedHouseVal")

    def load(self) -> Table:
        from sklearn.datasets import fetch_california_housing

        from sian_plug_builtin.datasets.files import cache, download_error, local_file

        (name,) = self.shapes
        if self.url or local_file(name):
            return super().load()
        try:
            return self.table(fetch_california_housing(data_home=cache(), as_frame=True).frame)
        except OSError as error:
            raise download_error("California housing through scikit-learn", error, name) from None


def _numbered(frame: pd.DataFrame, target: str, test_rows: int) -> Table:
    """The table of a file that has no header, and whose first column is the target."""
    names = [target, *(f"x{j}" for j in range(1, frame.shape[1]))]
    return Table(frame.set_axis(names, axis=1), target, test_rows=test_rows)
