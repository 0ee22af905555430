"""Spells Arrow values as `sluss query --format json` does, with none of Sluss's code."""

import datetime
import json
import math
import uuid
from decimal import Decimal
from typing import TypeAlias

import pyarrow as pa

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"

EPOCH = datetime.date(1970, 1, 1)
DAYS_IN_400_YEARS = 146_097
NANOS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NANOS_IN_DAY = 86_400 * 10**9


def print_rows(table: pa.Table) -> None:
    """Print the table on one line, as an array of objects."""
    names = table.column_names
    columns = [[spell(value) for value in column] for column in table.columns]
    rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    print(json.dumps(rows, allow_nan=False))


def spell(value: pa.Scalar) -> Json:
    kind = value.type
    if not value.is_valid:
        return None
    if isinstance(value, pa.DictionaryScalar):
        return spell(value.value)
    if isinstance(value, pa.StructScalar):
        return {field.name: spell(value[index]) for index, field in enumerate(kind)}
    if isinstance(value, pa.MapScalar):
        return {spell_key(entry[0]): spell(entry[1]) for entry in value.values}
    if isinstance(value, pa.ListScalar):
        return [spell(item) for item in value.values]
    # From the stored integers, as Python's own types hold neither nanoseconds nor distant years.
    if pa.types.is_timestamp(kind):
        days, nanos = divmod(value.value * NANOS_IN[kind.unit], NANOS_IN_DAY)
        return f"{spell_date(days)} {spell_time(nanos, 6)}{'+00:00' if kind.tz else ''}"
    if pa.types.is_date32(kind):
        return spell_date(value.value)
    if pa.types.is_time(kind):
        return spell_time(value.value * NANOS_IN[kind.unit])
    return spell_plain(value.as_py())


def spell_plain(value: object) -> Json:
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)  # NaN, Infinity or -Infinity
        case bool() | int() | float() | str():
            return value
        case Decimal():
            return format(value, "f")
        case bytes():
            return "\\x" + value.hex()
        case uuid.UUID():
            return str(value)
        case _:
            raise TypeError(f"no spelling for a {type(value).__name__}")


def spell_key(key: pa.Scalar) -> str:
    spelled = spell(key)
    return spelled if isinstance(spelled, str) else json.dumps(spelled)


def spell_date(days_since_epoch: int) -> str:
    cycles, days = divmod(days_since_epoch, DAYS_IN_400_YEARS)
    date = EPOCH + datetime.timedelta(days=days)
    return f"{date.year + 400 * cycles:04}-{date:%m-%d}"


def spell_time(nanos_since_midnight: int, least_digits: int = 0) -> str:
    seconds, nanos = divmod(nanos_since_midnight, 10**9)
    fraction = "." + f"{nanos:09}".rstrip("0").ljust(least_digits, "0") if nanos else ""
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"
