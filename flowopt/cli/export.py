"""The command ``flowopt export``."""

import io
from pathlib import Path

import joblib

from .._utils.files import atomic_write, record_input, refuse_overwriting
from ..chain.chain import NodeChain


def export(model: Path, output: Path) -> None:
    record_input(model)
    refuse_overwriting([output], "--output")
    chain = NodeChain.load(model)
    content = io.BytesIO()
    joblib.dump(chain.to_sklearn(), content)
    atomic_write(output, content.getvalue())
    if chain.schema_ and any(column.format == "," for column in chain.schema_.features):
        print(
            "note: pandas would take 10.000 for ten. Read tables like the training data with "
            'read_csv(..., decimal=",", thousands=".").'
        )
    print(f"The estimator is in {output}. Open it with joblib.load.")
