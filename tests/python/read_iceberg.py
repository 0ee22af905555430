"""Print the rows of Iceberg tables as PyIceberg reads them: one JSON array a line."""

import argparse

from pyiceberg.table import StaticTable

from spelling import print_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locations", nargs="+", metavar="METADATA_LOCATION")
    for location in parser.parse_args().locations:
        print_rows(StaticTable.from_metadata(location).scan().to_arrow())


if __name__ == "__main__":
    main()
