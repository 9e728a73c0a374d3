"""`python -m sian_plug` is `sian-plug`."""

from sian_plug.cli import app

app(prog_name="sian-plug")
