"""Print the rows below the header of a range, as openpyxl reads them, as one JSON array."""

import argparse
import datetime
import json

import openpyxl


def spell(value: object) -> str | None:
    match value:
        case None:
            return None
        case bool():
            return json.dumps(value)
        case float():
            return f"{value:.15g}"
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case _:
            return str(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("sheet")
    parser.add_argument("range")
    args = parser.parse_args()
    _, *rows = openpyxl.load_workbook(args.file, data_only=True)[args.sheet][args.range]
    print(json.dumps([{cell.column: spell(cell.value) for cell in row} for row in rows]))


if __name__ == "__main__":
    main()
