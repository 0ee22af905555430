"""Print XML files as ElementTree reads them, with every element as a list: one a line."""

import argparse
import json
from xml.etree import ElementTree


def local(name: str) -> str:
    return name.rpartition("}")[2]


def members(element: ElementTree.Element) -> dict[str, object]:
    children: dict[str, list[object]] = {}
    for child in element:
        children.setdefault(local(child.tag), []).append(members(child))
    attributes = {local(name): value for name, value in element.attrib.items()}
    return {**attributes, **(children or {"value": element.text})}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE")
    for file in parser.parse_args().files:
        print(json.dumps([members(ElementTree.parse(file).getroot())]))


if __name__ == "__main__":
    main()
