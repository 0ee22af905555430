"""Write the lines of documents.jsonl as one document of XML or JSON, by the name's ending."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO
from xml.sax.saxutils import escape

from tables import EXPORTED_BY


def elements(name: str, value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from elements(name, item)
    elif isinstance(value, dict):
        yield f'<{name} id="{value["id"]}">' if "id" in value else f"<{name}>"
        for key, member in value.items():
            if key != "id":
                yield from elements(key, member)
        yield f"</{name}>"
    else:
        yield f"<{name}>{escape(str(value))}</{name}>"


def write_xml(lines: Iterator[str], file: TextIO) -> None:
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write(f'<export exported_by="{EXPORTED_BY}">\n')
    for line in lines:
        file.write("".join(elements("documents", json.loads(line, parse_float=str))) + "\n")
    file.write("</export>\n")


def write_json(lines: Iterator[str], file: TextIO) -> None:
    file.write(f'{{"exported_by":"{EXPORTED_BY}","documents":[{next(lines)}')
    file.writelines(f",{line}" for line in lines)
    file.write("]}\n")


def repeated(source: Path, copies: int) -> Iterator[str]:
    for _ in range(copies):
        with source.open(encoding="utf-8") as file:
            yield from file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="in the folder of documents.jsonl")
    parser.add_argument("copies", type=int, help="of each line")
    args = parser.parse_args()

    write = write_xml if args.file.suffix == ".xml" else write_json
    attempt = args.file.with_suffix(".part")
    with attempt.open("w", encoding="utf-8") as file:
        write(repeated(args.file.with_name("documents.jsonl"), args.copies), file)
    attempt.rename(args.file)


if __name__ == "__main__":
    main()
