"""PostgreSQL's values in their binary form, which the server joins end to end and NumPy reads in place."""

from typing import NamedTuple
from uuid import UUID

import numpy as np

from monitor.source.decoding.cells import Cells
from monitor.source.decoding.texts import Texts
from monitor.source.relation import TIME_KINDS, Column, Kind
from monitor.times import DAY, FOREVER, NO_TIME

KINDS_BY_TYPE_OID = {
    "16": Kind.BOOLEAN,
    "17": Kind.BYTES,
    "20|21|23": Kind.INTEGER,
    "700": Kind.REAL,
    "701": Kind.DOUBLE,
    "1082": Kind.DATE,
    "1114": Kind.LOCAL_TIME,
    "1184": Kind.INSTANT,
    "1700": Kind.DECIMAL,
    "2950": Kind.UUID,
}

_POSTGRES_EPOCH = 10_957 * DAY
_NULL_INTEGER = -(2**63)
_NULL_DAY = np.datetime64("0123-04-05")
_NULL_UUID = UUID("5d0c7f1e-93ab-0c46-12d8-6be4a07f39c5")


class _Fixed(NamedTuple):
    """Values of one width need a stand-in for NULL. There are no casts, so a column whose type changes fails."""

    sql: str
    dtype: str


_FIXED = {
    Kind.BOOLEAN: _Fixed("int4send(CASE WHEN {0} THEN 1 WHEN NOT {0} THEN 0 ELSE -1 END)", ">i4"),
    Kind.INTEGER: _Fixed(f"int8send(coalesce({{}}, '{_NULL_INTEGER}'::int8))", ">i8"),
    Kind.REAL: _Fixed("float4send(coalesce({}, 'NaN'))", ">f4"),
    Kind.DOUBLE: _Fixed("float8send(coalesce({}, 'NaN'))", ">f8"),
    Kind.UUID: _Fixed(f"uuid_send(coalesce({{}}, '{_NULL_UUID}'))", "V16"),
    Kind.DATE: _Fixed(f"date_send(coalesce({{}}, '{_NULL_DAY}'))", ">i4"),
    Kind.LOCAL_TIME: _Fixed(f"timestamp_send(coalesce({{}}, '{_NULL_DAY}'))", ">i8"),
    Kind.INSTANT: _Fixed(f"timestamptz_send(coalesce({{}}, '{_NULL_DAY} UTC'))", ">i8"),
}


def sent(column: Column, encoding: str | None) -> str:
    """An expression for one value's bytes. Text is UTF-8, or as it is stored where the database's encoding is none."""
    if column.kind in _FIXED:
        return _FIXED[column.kind].sql.format(column.sql)
    text = f"encode({column.sql}, 'hex')" if column.kind is Kind.BYTES else f"{column.sql}::text"
    text = f"coalesce({text}, '')"
    return f"convert_to({text}, 'SQL_ASCII')" if encoding == "SQL_ASCII" else f"textsend({text})"


def separator(column: Column) -> bytes:
    """PostgreSQL's text cannot hold a zero byte."""
    return b"" if column.kind in _FIXED else b"\0"


def packed(column: Column, encoding: str | None) -> str:
    between = f"decode('{separator(column).hex()}', 'hex')" if separator(column) else "NULL"
    return f"string_agg({sent(column, encoding)}, {between})"


def unpack(column: Column, joined: bytes) -> Cells:
    kind = column.kind
    if kind not in _FIXED:
        return Cells.of_texts(Texts.split(bytes(joined)), kind)
    values = np.frombuffer(joined, _FIXED[kind].dtype)
    if kind is Kind.UUID:
        halves, null = values.view(np.uint64), np.frombuffer(_NULL_UUID.bytes, np.uint64)
        return Cells.of_array(values, kind, (halves[::2] != null[0]) | (halves[1::2] != null[1]))
    if values.dtype.kind == "f":
        return Cells.of_array(values.astype(np.float64), kind)
    numbers = values.astype(np.int64)
    if kind is Kind.BOOLEAN:
        return Cells.of_array(numbers == 1, kind, numbers != -1)
    if kind in TIME_KINDS:
        unit = DAY if kind is Kind.DATE else 1
        numbers.clip(NO_TIME // unit, FOREVER // unit, out=numbers)
        times = (numbers * unit + _POSTGRES_EPOCH).view("M8[us]")
        return Cells.of_array(times, kind, times != _NULL_DAY)
    return Cells.of_array(numbers, kind, numbers != _NULL_INTEGER)
