"""Protobuf's wire format, for where a whole message cannot be parsed or must not be copied."""

from __future__ import annotations

from typing import TypeAlias

Bytes: TypeAlias = bytes | memoryview

_VARINT, _SIZED = 0, 2


def read_varint(data: Bytes, position: int) -> tuple[int, int]:
    """Return the number at `position`, and the position after it."""
    value = shift = 0
    while position < len(data) and shift < 64:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    raise ValueError("a number has no end")


def varints(*numbers: int) -> bytes:
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def find_field(message: memoryview, number: int) -> memoryview | None:
    """Return a field that has a size, if only such fields and varints come before it."""
    position = 0
    while position < len(message):
        tag, position = read_varint(message, position)
        if tag & 7 not in (_VARINT, _SIZED):
            break
        size, position = read_varint(message, position)
        if tag & 7 == _SIZED:
            if tag >> 3 == number:
                return message[position : position + size]
            position += size
    return None
