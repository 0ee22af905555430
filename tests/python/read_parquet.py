"""Print the rows of Parquet files as PyArrow reads them: one JSON array a line."""

import argparse

from pyarrow.parquet import ParquetFile

from spelling import print_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE")
    for file in parser.parse_args().files:
        print_rows(ParquetFile(file).read())


if __name__ == "__main__":
    main()
