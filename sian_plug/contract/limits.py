"""Limits on the size of inputs, each checked before the work. docs/topics/tables.md lists them."""

from pathlib import Path

from sian_plug.contract.errors import SianError

MIB = 1 << 20

MOST_COLUMNS = 20_000
MOST_CELLS = 400_000_000
MOST_LEVELS = 1000  # of a category; rarer labels count as missing values
MOST_CLASSES = 100
MOST_ORDER = 12  # a term of K features costs 2^K predictions, and has about as many subsets
MOST_CANDIDATES = 1_000_000  # of each order
LARGEST_FEATURE = 1e305  # sums and differences of a few must stay finite
LARGEST_TARGET = 1e100  # squared errors must stay finite too
LARGEST_COUNT = 1e15  # of the rows that one stands for; floats tell larger ones apart no more
# A new number gets a note if it lies outside the training range by over this share of its width.
REACH = 0.25
MOST_TABLE_BYTES = 4096 * MIB
MOST_MODEL_BYTES = 1024 * MIB
# A small file may not unpack into a vast one. Real tables shrink to a third or a twentieth.
MOST_PACKING, ALWAYS_UNPACKED = 200, 128 * MIB
# A sheet is held in memory as a full rectangle. If that has more than ALWAYS_HELD cells, it may
# have at most MOST_PADDING times as many as are filled.
ALWAYS_HELD, MOST_PADDING = 10_000_000, 100


def require_shape(name: object, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SianError(f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise SianError(
            f"{name} has {rows:,} rows × {columns:,} columns or more, and the limit is "
            f"{MOST_CELLS:,} cells. Take a sample of the rows, or fewer columns."
        )


def require_dense(path: Path, corner: str, area: int, filled: int) -> None:
    if area > max(ALWAYS_HELD, MOST_PADDING * filled):
        raise SianError(
            f"The sheet of {path} reaches to {corner}, and only {filled:,} of its cells are "
            "filled. Delete the stray cells that are far from the table."
        )


def require_unpacked_size(path: Path, size: int, most: int) -> None:
    """Refuse a file whose unpacked `size`, as measured so far or as declared, is too large."""
    if size > most:
        raise SianError(f"{path} is too large: the limit is {most // MIB:,} MiB, unpacked.")
    if size > max(ALWAYS_UNPACKED, MOST_PACKING * path.stat().st_size):
        raise SianError(
            f"{path} is too large when unpacked: the limit is {ALWAYS_UNPACKED // MIB} MiB or "
            f"{MOST_PACKING} times its own size, whichever is more."
        )
