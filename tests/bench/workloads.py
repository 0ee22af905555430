"""What the benchmark times, and what Sluss aims for."""

from dataclasses import dataclass, replace
from pathlib import Path

from process import Command, script
from tables import DOCUMENTS, LINES, ORDERS, PAYMENTS, SHEET, WIDE, Table

SLUSS = "Sluss"
DLT = "dlt"

BASE_ROWS = 2_000_000
MEMORY_TARGET_MEGABYTES = 1000

POSTGRES_DEFINITIONS = """\
kind: connection
system: bench
type: database
operator: postgresql
url: ${secret:BENCH_URL}
---
kind: export
system: bench
alias: orders
fromClause: public.orders
"""


@dataclass(frozen=True)
class Workload:
    name: str
    target: int
    """How many times faster than dlt Sluss should be, at BASE_ROWS."""
    tables: list[Table]
    """The first is the source's own table."""
    peers: dict[str, str]
    """Each tool's case in peers.py."""
    file: str | None = None
    """The input, or none for PostgreSQL."""
    fixed_rows: int | None = None

    def commands(self, sluss: Path, data: Path) -> dict[str, Command]:
        """Each tool's command, to run in a fresh folder."""
        files = [data / self.file] if self.file else []
        action = ["load", f"bench.{self.tables[0].name}"] if self.file else ["run"]
        peers = {tool: script("peers.py", case, *files) for tool, case in self.peers.items()}
        return {SLUSS: [sluss, *action, *files], **peers}

    def write_project(self, folder: Path) -> None:
        if not self.file:
            (folder / "definitions").mkdir()
            (folder / "definitions" / "bench.yaml").write_text(POSTGRES_DEFINITIONS)


POSTGRES = Workload(
    "postgres",
    target=3,
    tables=[ORDERS],
    peers={DLT: "dlt_postgres", "ConnectorX": "connectorx_postgres", "ADBC": "adbc_postgres"},
)
CSV = Workload(
    "csv",
    target=2,
    tables=[ORDERS],
    peers={DLT: "dlt_csv", "DuckDB": "duckdb_csv"},
    file="orders.csv",
)
NESTED = Workload(
    "nested",
    target=15,
    tables=[DOCUMENTS, LINES, PAYMENTS],
    peers={DLT: "dlt_nested", "DuckDB": "duckdb_nested"},
    file="documents.jsonl",
)
XLSX = Workload(
    "xlsx",
    target=2,
    tables=[SHEET],
    peers={DLT: "dlt_xlsx", "fastexcel": "fastexcel_xlsx"},
    file="orders.xlsx",
)
WIDE_CSV = Workload(
    "wide",
    target=2,
    tables=[WIDE],
    peers={DLT: "dlt_wide", "DuckDB": "duckdb_wide"},
    file="wide.csv",
)
SMALL = replace(CSV, name="small", target=20, fixed_rows=1000)

WORKLOADS = {workload.name: workload for workload in (POSTGRES, CSV, NESTED, XLSX, WIDE_CSV, SMALL)}
