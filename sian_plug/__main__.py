"""Starts the command, as `sian-plug` or as `python -m sian_plug`."""

from sian_plug.cli import app
from sian_plug.openmp import short_spins


def main() -> None:
    with short_spins():
        app(prog_name="sian-plug")


if __name__ == "__main__":
    main()
