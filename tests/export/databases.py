"""Real databases, each of which runs a query on a DataFrame."""

import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

POSTGRES_TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sqlite(query, frame, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql(table, connection, index=False)
        return pd.read_sql(query, connection)


def duck(query, frame, table):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.from_arrow(pa.Table.from_pandas(frame, preserve_index=False)).create_view(
            "given"
        )
        connection.execute(f"CREATE TABLE {quoted(table)} AS FROM given")
        return connection.execute(query).df()


def postgres_folder():
    """Where PostgreSQL's programs are: on the PATH, or where Debian puts them."""
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


@contextmanager
def postgres(programs, encoding="UTF8"):
    """A server of its own, which listens only on a socket in a temporary folder."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments, text=None):
            environment = {"PATH": os.defpath, "PGCLIENTENCODING": "UTF8"}
            done = subprocess.run(
                [programs / program, *arguments],
                **{"input": text, "user": user, "cwd": folder, "env": environment},
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, done.stderr[:2000]
            return done.stdout

        def run(query, frame, table):
            columns = (
                f"{quoted(n)} {POSTGRES_TYPES.get(c.dtype.kind, 'text')}" for n, c in frame.items()
            )
            script = (
                f"CREATE TEMP TABLE {quoted(table)} ({', '.join(columns)});\n"
                f"COPY {quoted(table)} FROM STDIN CSV;\n"
                f"{frame.to_csv(index=False, header=False)}\\.\n{query};"
            )
            options = "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-P", "null=NaN"
            output = call("psql", *options, "-h", folder, "-U", "test", "postgres", text=script)
            return pd.read_csv(io.StringIO(output), true_values=["t"], false_values=["f"])

        data = "-D", f"{folder}/data"
        call("initdb", *data, "-U", "test", "-A", "trust", "-E", encoding, "--no-locale", "-N")
        call("pg_ctl", *data, "-l", f"{folder}/log", "-o", f"-k {folder} -h ''", "-w", "start")
        try:
            yield run
        finally:
            call("pg_ctl", *data, "-m", "immediate", "-w", "stop")
