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

    The files, or their archive, are looked for in the folder that the environment variable
    SIAN_PLUG_DATA names, and then in the cache. Failing that, the archive is downloaded once.

    Parameters
    ----------
    url : str
        The address of the archive, which can be changed to a mirror.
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

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Bike().load()  # doctest: +SKIP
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

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Wine().load()  # doctest: +SKIP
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

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Energy().load()  # doctest: +SKIP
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

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Song().load()  # doctest: +SKIP
    """

    name = "song"
    shapes: ClassVar = {"YearPredictionMSD.txt": (515_345, 91)}
    format: ClassVar = {"header": None}
    test_rows: ClassVar[int] = 51_630
    url: str = f"{UCI}203/yearpredictionmsd.zip"

    def table(self, *frames: pd.DataFrame) -> Table:
        return Table(_numbered(frames[0], "year"), "year", test_rows=self.test_rows)


@dataclass(frozen=True)
class Higgs(Archived):
    """Simulated collisions with and without a Higgs boson (Baldi et al., UCI).

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.
    rows : int, default=1_000_000
        How many of the 10.5 million training rows to read, which bounds the memory.

    Examples
    --------
    >>> table = Higgs(rows=100_000).load()  # doctest: +SKIP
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
        return Table(_numbered(frames[0], "signal"), "signal", test_rows=self.test_rows)


@dataclass(frozen=True)
class Adult(Archived):
    """Whether a census income is over $50,000 (Becker and Kohavi, UCI).

    Parameters
    ----------
    url : str, default=UCI's address
        The archive to download, unless the files are in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Adult().load()  # doctest: +SKIP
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

    Parameters
    ----------
    url : str, default=""
        A zip archive that holds california_housing.csv. Without it, scikit-learn downloads the
        table, unless that file is in the cache or in $SIAN_PLUG_DATA.

    Examples
    --------
    >>> table = Housing().load()  # doctest: +SKIP
    """

    name = "housing"
    shapes: ClassVar = {"california_housing.csv": (20_640, 9)}

    def table(self, *frames: pd.DataFrame) -> Table:
        return Table(frames[0], "MedHouseVal")

    def load(self) -> Table:
        from sklearn.datasets import fetch_california_housing

        from sian_plug_builtin.datasets.files import cache, loose, offline

        (name,) = self.shapes
        if self.url or loose(name):
            return super().load()
        try:
            return self.table(fetch_california_housing(data_home=cache(), as_frame=True).frame)
        except OSError as error:
            raise offline("California housing through scikit-learn", error, name) from None


def _numbered(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Name the columns of a table that has no header, and whose first column is the target."""
    return frame.set_axis([target, *(f"x{j}" for j in range(1, frame.shape[1]))], axis=1)
