"""Writes a file of JSON lines as Parquet, with its objects and lists: write_parquet.py FROM TO."""

import json
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet

source, target = sys.argv[1:]
with Path(source).open(encoding="utf-8") as lines:
    records = pyarrow.array([json.loads(line) for line in lines if line.strip()])
pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(records), target)
