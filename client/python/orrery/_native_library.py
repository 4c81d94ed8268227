"""The C interface of client/formats/c_api.h."""

import ctypes
import functools
import os
import weakref
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from orrery import errors
from orrery._arrays import Array
from orrery._private import BUNDLE

_NAME = "liborrery-formats.so"
# By status code. The others are the disk's fault, or the path's.
_ERRORS = {3: errors.InvalidArgument, 8: errors.ResourceExhausted}


class _Array(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_char_p),
        ("rows", c_int64),
        ("columns", c_int64),
        ("data", c_void_p),
    ]


# Each function's result and arguments.
_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "new": (c_void_p, []),
    "free": (None, [c_void_p]),
    "error": (c_char_p, [c_void_p]),
    "get_array": (c_int, [c_void_p, c_int64, POINTER(_Array)]),
    "make_array": (c_int, [c_void_p, c_char_p, c_int64, POINTER(_Array)]),
    "set": (c_int, [c_void_p, c_char_p, c_char_p]),
    "get": (c_char_p, [c_void_p, c_char_p, c_int64]),
    "read": (c_int, [c_void_p, c_char_p]),
    "write": (c_int, [c_void_p, c_char_p]),
    "place_on_orbits": (c_int, [c_void_p]),
    "find_orbits": (c_int, [c_void_p]),
}


@functools.cache
def _load(folder: str | None) -> ctypes.CDLL:
    path = Path(folder or BUNDLE, _NAME).absolute()
    try:
        library = ctypes.CDLL(str(path) if folder or path.exists() else _NAME)
    except OSError as error:
        raise errors.FailedPrecondition(
            f"files and orbital elements need {_NAME} ({error}). Install the Linux wheel, set "
            "ORRERY_BIN to the library's folder, or give the bodies as arrays"
        ) from None
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, f"orrery_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def c_string(name: str, text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise errors.InvalidArgument(f"{name}: holds a null character")
    return encoded


class Handle:
    """Bodies in the library's memory, which lasts as long as any array from here does."""

    def __init__(self) -> None:
        self._library = _load(os.environ.get("ORRERY_BIN"))
        self._pointer = self._library.orrery_new()
        if not self._pointer:
            raise MemoryError
        weakref.finalize(self, self._library.orrery_free, self._pointer).atexit = False

    def call(self, function: str, *arguments: object) -> None:
        if code := getattr(self._library, f"orrery_{function}")(self._pointer, *arguments):
            message = self._library.orrery_error(self._pointer).decode(errors="replace")
            raise _ERRORS.get(code, errors.FileError)(message)

    def set(self, name: str, value: object) -> None:
        if value is not None:
            self.call("set", name.encode(), c_string(name, str(value)))

    def get(self, name: str) -> list[str]:
        items = (self._library.orrery_get(self._pointer, name.encode(), k) for k in count())
        return [os.fsdecode(item) for item in iter(items.__next__, None)]

    def _view(self, array: _Array) -> Array:
        dtype = np.dtype(array.dtype.decode())
        size = array.rows * array.columns * dtype.itemsize
        memory: Any = (ctypes.c_char * size).from_address(array.data)
        memory.owner = self
        values = np.frombuffer(memory, dtype)
        return values.reshape(-1, array.columns) if array.columns > 1 else values

    def put(self, name: str, values: Array) -> None:
        array = _Array()
        self.call("make_array", name.encode(), len(values), byref(array))
        if array.rows:
            self._view(array)[...] = values

    def arrays(self) -> dict[str, Array]:
        """Without a copy, so the handle must not change afterwards."""
        arrays, array, index = {}, _Array(), 0
        while not self._library.orrery_get_array(self._pointer, index, byref(array)):
            if array.rows:
                arrays[array.name.decode()] = self._view(array)
            index += 1
        return arrays
