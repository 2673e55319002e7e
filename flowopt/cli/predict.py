"""The command ``flowopt predict``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._utils.files import record_input, refuse_overwriting, refuse_replacing_in_input
from ..chain.chain import NodeChain
from ..chain.predictions import prediction_columns
from ..data import PredictionVector
from ..errors import InputError, SpecError
from ..io import load_input, write_csv
from .loading import input_type, only_dataset, print_reader_notes

#: How a file of predictions starts, after any byte order mark.
_OWN_HEADER = rb"\W*(row,)?(recording,)?(start_ms,)?prediction"
#: The programs that open such files would take a CSV file for a damaged one.
_OTHER_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow", ".npz")


def predict(model: Path, source: Sequence[str], output: Path) -> None:
    import pandas as pd

    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Predictions are written as CSV. Choose {output.with_suffix('.csv')}.")
    chain = NodeChain.load(model)
    record_input(model)
    datasets = load_input(
        source,
        input_type=input_type(chain.nodes_),
        needs_labels=False,
        schema=chain.schema_,
        feature_names=chain._input_layout.get("feature_names"),
        text_columns=chain._input_layout.get("text_columns", ()),
    )
    refuse_overwriting([output], "--output")
    refuse_replacing_in_input(output, _OWN_HEADER, "--output")
    print_reader_notes(datasets)
    dataset = only_dataset(datasets)
    predictions = chain.transform(dataset.data)
    if not isinstance(predictions, PredictionVector):
        raise SpecError(f"{model} does not predict: it has no classifier or regressor.")
    columns = _columns(predictions)
    for name, ids in dataset.ids.items():
        columns[f"{name} (input)" if name in columns else name] = ids
    write_csv(pd.DataFrame(columns), output)
    print(f"{len(predictions):,} predictions are in {output}")


def _columns(predictions: PredictionVector) -> dict[str, Any]:
    columns = {
        "row": predictions.row_numbers,
        "recording": predictions.recordings,
        "start_ms": predictions.start_ms,
    }
    columns |= prediction_columns(predictions)
    return {name: values for name, values in columns.items() if values is not None}
