"""Measures darkfork-tables on two Parquet tables: against datacompy, and under a memory limit.

    python internal/bench/tables.py [ROWS [MANY_ROWS]]

It needs datacompy, polars, pyarrow and python-duckdb, and exits with 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

ROUNDS = 5

TABLE = """
SELECT i * 7 AS id, (hash(i) % 1000000)::BIGINT AS customer,
       (hash(i, 1) % 50)::INT + {bump} AS quantity, (hash(i, 2) % 1000000) / 100 AS amount,
       ['paid', 'shipped', 'refunded'][1 + i % 3] AS status,
       'ref-' || hash(i, 3) % 100000000 AS reference,
       TIMESTAMP '2026-01-01' + to_seconds(i) AS placed, i % 5 = 0 AS gift
FROM range({rows}) t(i)
"""

DATACOMPY = """
import sys, polars
from datacompy.polars import PolarsCompare
c = PolarsCompare(*map(polars.read_parquet, sys.argv[1:]), join_columns="id")
c.report()
print(c.count_matching_rows())
"""

BARE_JOIN = """
import sys, duckdb
columns = "customer quantity amount status reference placed gift".split()
same = " AND ".join(f"p.{c} IS NOT DISTINCT FROM t.{c}" for c in columns)
joined = "read_parquet(?) p FULL JOIN read_parquet(?) t USING (id)"
duckdb.execute("SET enable_progress_bar = false")
print(duckdb.execute(f"SELECT count(*) FILTER ({same}) FROM {joined}", sys.argv[1:]).fetchone()[0])
"""


@dataclass
class Run:
    seconds: float
    peak: int  # bytes
    out: str
    log: str


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=log)
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        log.seek(0)
        return Run(seconds, usage.ru_maxrss * 1024, out.read(), log.read())


def write_tables(work: Path, rows: int) -> tuple[list[str], int]:
    """The test table is shuffled. Of each 1,000 rows, it lacks one and has one changed."""
    prod, test = work / "prod.parquet", work / "test.parquet"
    changed = TABLE.format(rows=rows, bump="(i % 1000 = 1)::INT")
    script = (
        "SET enable_progress_bar = false;"
        f"COPY ({TABLE.format(rows=rows, bump=0)}) TO '{prod}';"
        f"COPY ({changed} WHERE i % 1000 <> 0 ORDER BY hash(i, 4)) TO '{test}'"
    )
    # In a process of its own, since a child's peak memory starts from its parent's.
    subprocess.run(
        [sys.executable, "-c", "import sys, duckdb; duckdb.execute(sys.argv[1])", script],
        check=True,
        cwd=work,
    )
    return [str(prod), str(test)], rows - 2 * rows // 1000


def check(name: str, run: Run, matching: int) -> Run:
    last = (run.out.splitlines() or ["null"])[-1]
    found = json.loads(last)
    if isinstance(found, dict):
        found = found["tables"][0].get("matching")
    if found != matching:
        print(f"{name} found {found} matching rows, not {matching}\n{run.log}", file=sys.stderr)
        sys.exit(2)
    return run


def show(name: str, rows: int, seconds: float, peak: int) -> None:
    print(f"{name:16} {rows:11,} rows {seconds:7.2f} s {peak / 1e9:5.2f} GB")


def target(what: str, figure: float, holds: bool) -> bool:
    print(f"{'met   ' if holds else 'MISSED'} {what}: {figure:.2f}")
    return holds


def main(rows: int = 5_000_000, many_rows: int = 50_000_000) -> bool:
    os.environ["DARKFORK_REDACT_KEY"] = "a key for the benchmark alone"
    print(f"{os.cpu_count()} cores; the bare join is DuckDB {version('duckdb')}")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        binary = str(work / "darkfork-tables")
        subprocess.run(
            ["go", "build", "-o", binary, "./cmd/darkfork-tables"],
            check=True,
            cwd=Path(__file__).parents[2],
        )
        diff = [binary, "diff", "--key", "id", "--format", "json", "--temp-dir", folder]
        programs = {
            "darkfork-tables": diff,
            "datacompy": [sys.executable, "-c", DATACOMPY],
            "bare join": [sys.executable, "-c", BARE_JOIN],
        }

        tables, matching = write_tables(work, rows)
        runs: dict[str, list[Run]] = {name: [] for name in programs}
        for _ in range(ROUNDS):
            for name, command in programs.items():
                runs[name].append(check(name, measure(command + tables), matching))
        seconds = {name: statistics.median(run.seconds for run in runs[name]) for name in programs}
        for name in programs:
            show(name, rows, seconds[name], max(run.peak for run in runs[name]))

        tables, matching = write_tables(work, many_rows)
        large = check("--memory 2GB", measure([*diff, "--memory", "2GB", *tables]), matching)
        show("--memory 2GB", many_rows, large.seconds, large.peak)
        print(large.log)

    speed, lines = seconds["datacompy"] / seconds["darkfork-tables"], large.log.count("done=")
    return all(
        [
            target("speed, to datacompy's, at least 3", speed, speed >= 3),
            target("peak memory in GB, under 2", large.peak / 1e9, large.peak < 2e9),
            target("lines of progress, at least 1", lines, lines >= 1),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main(*map(int, sys.argv[1:])) else 1)
