"""Turns objects into messages. Large arrays can go into memory that local workers share."""

import io
import mmap
import os
import pickle
import sys
import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.utils import check_random_state

from ...errors import describe
from ..journal.fingerprint import is_installed
from ..seeding import GLOBAL_GENERATOR

#: Smaller arrays are copied into the message.
_SHARED_BYTES = 2**16
#: NumPy's own arrays start at such an address, and some compiled code relies on it.
_ALIGNMENT = 64

#: Where each array lies in the shared memory.
Layout = Sequence[slice]


class Unsendable(Exception):
    """Something cannot travel between processes."""


class SharedMemory:
    """A file without a name, from which workers map arrays instead of getting a copy each.

    The system frees it once no process has it open or mapped, so not even a kill leaves it behind.
    """

    def __init__(self) -> None:
        if hasattr(os, "memfd_create"):  # needs no room on a disk or in /dev/shm
            self.descriptor = os.memfd_create("flowopt")
        else:
            with tempfile.TemporaryFile() as file:
                self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)
        self.layout: list[slice] = []

    def offer(self, buffer: pickle.PickleBuffer) -> bool:
        """Take a buffer if it is large. As pickle wants it, true means that it was not taken."""
        content = buffer.raw()
        if content.nbytes < _SHARED_BYTES:
            return True
        end = self.layout[-1].stop if self.layout else 0
        try:
            with open(self.descriptor, "r+b", closefd=False) as file:
                start = file.seek(end + -end % _ALIGNMENT)
                file.write(content)
        except OSError:  # there is no room for it, so each worker gets a copy
            return True
        self.layout.append(slice(start, start + content.nbytes))
        return False


def mapped_buffers(descriptor: int, layout: Layout) -> list[memoryview]:
    """The buffers of a :class:`SharedMemory`, which stays mapped as long as one of them lives.

    A page that this process writes to becomes its own copy, so no other process sees the change.
    """
    try:
        memory = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
    finally:
        os.close(descriptor)
    return [memory[place] for place in layout]


def dumps(value: Any, shared: SharedMemory | None = None) -> bytes:
    """A pickle. Its large arrays, also in frames and sparse matrices, are put into ``shared``."""
    file = io.BytesIO()
    pickler = _Pickler(file) if shared is None else _SharingPickler(file, 5, shared.offer)
    _or_unsendable(lambda: pickler.dump(value))
    return file.getvalue()


def loads(message: bytes, buffers: Sequence[memoryview] = ()) -> Any:
    return _or_unsendable(lambda: pickle.loads(message, buffers=buffers))


def _or_unsendable(convert: Callable[[], Any]) -> Any:
    try:
        return convert()
    except Exception as error:
        raise Unsendable(describe(error)) from None


class _Pickler(cloudpickle.Pickler):
    """Also sends code in full if its module was loaded from a file outside the import path."""

    def reducer_override(self, value: Any) -> Any:
        if value is GLOBAL_GENERATOR:  # as after `from numpy.random import rand`
            return check_random_state, (None,)  # the worker's own, which is seeded for each step
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if module is not None and not _can_be_imported(value.__module__.partition(".")[0]):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


class _SharingPickler(_Pickler):
    """NumPy offers only the buffers of plain, contiguous arrays. This makes large ones so."""

    def reducer_override(self, value: Any) -> Any:
        is_large_array = type(value) in (np.ndarray, np.memmap) and value.nbytes >= _SHARED_BYTES
        if not is_large_array or value.dtype.hasobject:
            return super().reducer_override(value)
        array = np.asarray(value)
        if not (array.flags.c_contiguous or array.flags.f_contiguous):
            array = array.copy(order="K")
        return array.__reduce_ex__(5)


@cache
def _can_be_imported(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None)
    is_special = package == "__main__" or is_installed(file)
    return is_special or any(finder.find_spec(package, None) for finder in sys.meta_path)
