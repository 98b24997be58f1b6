"""Reads Java's object serialisation as plain data, as far as UIMA uses it. Nothing is executed.

The one Python library for this, javaobj-py3, rejects strings with most Korean syllables.
"""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

_MAGIC = b"\xac\xed\x00\x05"
_NULL, _REFERENCE, _CLASS, _OBJECT, _STRING, _ARRAY, _END, _LONG_STRING = b"pqrstux|"
_FIRST_HANDLE = 0x7E0000
_NUMBERS = {"B": ">i1", "Z": ">i1", "S": ">i2", "I": ">i4", "J": ">i8", "F": ">f4", "D": ">f8"}


class _Class(NamedTuple):
    name: str
    fields: list[tuple[str, str]]


def load(data: bytes) -> Any:
    """Objects become dicts, and arrays of numbers become numpy's. Raises ValueError."""
    if not data.startswith(_MAGIC):
        raise ValueError("it does not start as a Java object does")
    try:
        return _Reader(data[len(_MAGIC) :]).value()
    except (LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError("its objects are not those that UIMA writes") from error


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._stream = BytesIO(data)
        self._handles: list[Any] = []

    def value(self) -> Any:
        kind = self._take(1)[0]
        if kind in (_STRING, _LONG_STRING):
            self._handles.append(self._string(2 if kind == _STRING else 8))
            return self._handles[-1]
        if kind == _REFERENCE:
            return self._handles[self._number(4) - _FIRST_HANDLE]
        if kind == _NULL:
            return None
        if kind == _CLASS:
            return self._class()
        if kind in (_OBJECT, _ARRAY):
            class_ = self.value()
            handle = len(self._handles)
            self._handles.append(None)
            self._handles[handle] = self._object(class_) if kind == _OBJECT else self._array(class_)
            return self._handles[handle]
        raise ValueError(f"it has the unknown mark {kind:#x}")

    def _class(self) -> _Class:
        class_ = _Class(self._string(2), [])
        self._handles.append(class_)
        self._take(9)  # Its version and flags.
        for _ in range(self._number(2)):
            kind = chr(self._number(1))
            class_.fields.append((self._string(2), kind))
            if kind not in _NUMBERS:
                self.value()  # The name of the field's class.
        if self._number(1) != _END or self.value() is not None:
            raise ValueError(f"UIMA writes no {class_.name[:100]}")
        return class_

    def _object(self, class_: _Class) -> dict[str, Any]:
        return {
            name: self._numbers(kind, 1)[0] if kind in _NUMBERS else self.value()
            for name, kind in class_.fields
        }

    def _array(self, class_: _Class) -> Any:
        kind, length = class_.name[1], self._number(4)
        if kind in _NUMBERS:
            return self._numbers(kind, length)
        return [self.value() for _ in range(length)]

    def _numbers(self, kind: str, count: int) -> np.ndarray:
        dtype = np.dtype(_NUMBERS[kind])
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def _string(self, length_bytes: int) -> str:
        data = self._take(self._number(length_bytes))
        if data.isascii():
            return data.decode()
        # Java writes NUL as two bytes, and each half of a surrogate pair on its own.
        units = data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
        return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size))

    def _take(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise ValueError("it ends too early")
        return data
