"""Reading what format 1 stored differently. (It also named classes by their module: see trust.)"""

import io
import json
from typing import Any
from zipfile import ZipFile

from .._compat.fitted_state import build_tree, trusted_by_skops


def format_1_leaves(arrays: bytes) -> list[Any]:
    """The arrays and trees of a format 1 file.

    It left trees to skops, which can only rebuild them under the scikit-learn that saved them.
    So skops is told that each is a pair of arguments and state, and the tree is built from those.
    """
    import skops.io

    rewritten = io.BytesIO()
    with ZipFile(io.BytesIO(arrays)) as old, ZipFile(rewritten, "w") as new:
        schema = json.loads(old.read("schema.json"))
        schema["content"] = [_tree_as_pair(leaf) for leaf in schema["content"]]
        new.writestr("schema.json", json.dumps(schema))
        for name in set(old.namelist()) - {"schema.json"}:
            new.writestr(name, old.read(name))
    leaves = skops.io.loads(rewritten.getvalue(), trusted=trusted_by_skops())
    return [build_tree(*leaf) if type(leaf) is tuple else leaf for leaf in leaves]


def _tree_as_pair(leaf: dict[str, Any]) -> dict[str, Any]:
    if leaf["__loader__"] != "TreeNode":
        return leaf
    pair = [leaf["__reduce__"]["args"], leaf["content"]]
    kind = {"__class__": "tuple", "__module__": "builtins", "__loader__": "TupleNode"}
    return leaf | kind | {"content": pair}
