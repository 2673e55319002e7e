"""A trained chain as one file, from which loading runs no code.

The file is a zip archive. ``model.json`` has the format, the library versions, the spec and the
trained nodes; their arrays are in ``arrays.skops``.
"""

import io
import json
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, is_zipfile

import numpy as np
import sklearn

from .._compat.fitted_state import trusted_by_skops
from .._utils.files import atomic_write, explaining
from ..errors import FlowoptError, InputError, describe
from ..node.base import BaseNode
from .migration import format_1_leaves
from .packing import Packer, unpack
from .trial import check_predicts_the_same

FORMAT = 2
#: The most bytes that each member unpacks to.
LIMITS = {"model.json": 2**27, "arrays.skops": 2**31}
_LIBRARIES = ("flowopt", "numpy", "scipy", "sklearn", "skops")


def save_model(chain: Any, path: str | Path) -> None:
    """Write a trained chain. If that fails, an older file stays as it is."""
    try:
        with refusing(f"Cannot save {path}"):
            content = saved_form(chain, Path(path))
        atomic_write(path, content)
    except InputError as error:
        if not (chosen := getattr(chain, "best_params_", None)):
            raise
        # The search may have taken hours, and the process may end with this error.
        values = ", ".join(f"{name} = {value!r}" for name, value in chosen.items())
        raise InputError(f"{error} The search chose {values}.") from None


def saved_form(chain: Any, path: Path) -> bytes:
    """The content of a model file, checked: it gives the chain back, which predicts the same."""
    import skops.io

    if not chain.__sklearn_is_fitted__():
        raise InputError("the chain is not trained yet. Call fit first.")
    packer = Packer()
    packed = packer.pack(chain)
    attributes = dict((record := packed["$object"])[1])
    description = {
        "format": FORMAT,
        "versions": _versions(packer.packages),
        "spec": attributes.pop("nodes"),
        "class": record[0],
        "state": attributes,
    }
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("model.json", json.dumps(description))
        archive.writestr("arrays.skops", skops.io.dumps(packer.leaves))
    loaded, again = _read(content, path), Packer()
    is_same = again.pack(loaded) == packed
    if not (is_same and _same(packer.comparable_leaves(), again.comparable_leaves())):
        raise InputError("part of the chain would not be the same once loaded.")
    check_predicts_the_same(chain, loaded)
    return content.getvalue()


def load_model(path: str | Path) -> Any:
    """The chain in a file that :func:`save_model` wrote, in this release or an earlier one."""
    with explaining("read", path), Path(path).open("rb") as file, refusing(f"Cannot load {path}"):
        return _read(file, Path(path))


@contextmanager
def refusing(preface: str) -> Iterator[None]:
    """Turn any failure into an ``InputError`` that begins with the preface."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{preface}: a part of it contains itself, or nests too deeply.") from None
    except FlowoptError as error:
        raise InputError(f"{preface}: {error}") from None
    except Exception as error:  # a damaged archive fails in many ways
        raise InputError(
            f"{preface}: it is damaged or not supported ({describe(error)})"
        ) from error


def _read(file: Any, path: Path) -> Any:
    import skops.io

    if not is_zipfile(file) or "model.json" not in (archive := ZipFile(file)).namelist():
        raise InputError("it is not a flowopt model, or it is cut short. Pickles are not opened.")
    description = json.loads(_member(archive, "model.json"))
    if description["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"it has format {description['format']}, from a later flowopt. This one reads up "
            f"to format {FORMAT}: upgrade it."
        )
    arrays = _member(archive, "arrays.skops")
    _check_not_compressed(ZipFile(io.BytesIO(arrays)))
    packed = [description["class"], {"nodes": description["spec"], **description["state"]}]
    if description["format"] == 1:
        leaves = format_1_leaves(arrays)
    else:
        leaves = skops.io.loads(arrays, trusted=trusted_by_skops())
    chain = unpack({"$object": packed}, leaves, path.resolve().parent)
    if not isinstance(chain, BaseNode):
        raise InputError("it holds no chain.")
    saved_with = description["versions"]["sklearn"]
    if saved_with.split(".")[:2] != sklearn.__version__.split(".")[:2]:
        warnings.warn(
            f"{path} was saved with scikit-learn {saved_with}, which does not promise that "
            f"{sklearn.__version__} predicts the same. Check it, or fit the loaded chain again.",
            stacklevel=4,
        )
    return chain


def _member(archive: ZipFile, name: str) -> bytes:
    info = archive.getinfo(name)
    if info.file_size > LIMITS[name]:
        raise InputError(f"its {name} unpacks to more than the limit of {LIMITS[name]:,} bytes.")
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError("it is compressed in another way than flowopt's.")
    with archive.open(info) as member:
        return member.read(info.file_size)  # only a read with a size keeps to the stated one


def _check_not_compressed(archive: ZipFile) -> None:
    """Compression within compression would get round the limit."""
    for info in archive.infolist():
        if info.compress_type != ZIP_STORED or archive.open(info).read(4) == b"PK\3\4":
            raise InputError("it holds an archive whose unpacked size cannot be checked.")


def _versions(packages: set[str]) -> dict[str, str]:
    modules = {name: sys.modules.get(name) for name in (*_LIBRARIES, *sorted(packages))}
    known = {name: str(m.__version__) for name, m in modules.items() if hasattr(m, "__version__")}  # type: ignore[union-attr]
    return {"python": platform.python_version(), **known}


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray | np.generic):
        if fields := one.dtype.names:
            return all(_same(one[field], other[field]) for field in fields)  # type: ignore[index]
        has_nan = one.dtype.kind in "fcmM"
        return one.dtype == other.dtype and np.array_equal(one, other, equal_nan=has_nan)
    if isinstance(one, dict):
        return _same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if one is None or isinstance(one, int | float | str | bytes | type | np.dtype):
        return bool(one == other)
    return type(one) is type(other) and _same(one.__reduce__()[2:], other.__reduce__()[2:])
