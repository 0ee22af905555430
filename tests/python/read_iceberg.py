"""Print the rows of Iceberg tables as PyIceberg reads them: one JSON array a line."""

import argparse
import os

from pyiceberg.table import StaticTable

from spelling import print_rows


def s3_properties() -> dict[str, str]:
    """The emulator's, if there is one. Without a region, PyIceberg would ask AWS for it."""
    if "AWS_ENDPOINT_URL" not in os.environ:
        return {}
    return {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locations", nargs="+", metavar="METADATA_LOCATION")
    for location in parser.parse_args().locations:
        print_rows(StaticTable.from_metadata(location, s3_properties()).scan().to_arrow())


if __name__ == "__main__":
    main()
