"""The command ``flowopt export``."""

import io
from pathlib import Path

import joblib

from .._utils.files import atomic_write, record_input, refuse_overwriting
from ..chain.chain import NodeChain
from ..data.schema import Schema
from ..errors import listing


def export(model: Path, output: Path) -> None:
    record_input(model)
    refuse_overwriting([output], "--output")
    chain = NodeChain.load(model)
    content = io.BytesIO()
    joblib.dump(chain.to_sklearn(), content)
    atomic_write(output, content.getvalue())
    if converted := _converted_columns(chain):
        print(
            f"note: flowopt took units or decimal commas out of {listing(converted)}. The "
            "estimator does not, so give it plain numbers there."
        )
    print(f"The estimator is in {output}. Open it with joblib.load.")


def _converted_columns(chain: NodeChain) -> list[str]:
    if not (schema := chain._input_layout.get("schema")):
        return []
    features = Schema.from_plain(schema).features
    return [column.name for column in features if column.unit or column.format == ","]
