"""From dates to numbers."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from flowopt._utils.parameters import require
from flowopt.data import Batch, FeatureVector
from flowopt.data.batch import positions_by_name
from flowopt.data.categories import as_table, names_of
from flowopt.data.dates import DAY_FIRST, holds_dates
from flowopt.data.times import read_dates
from flowopt.node import plain
from flowopt.node.base import BaseNode

Part = Literal["year", "month", "day", "weekday", "day_of_year", "hour", "minute", "elapsed"]


class DateFeaturesNode(BaseNode):
    """Replace each column of dates by numbers, such as the month and the day of the week.

    The new features are named like ``visit_month`` and follow the other columns, which pass
    unchanged. A missing date gives missing numbers. Times with a zone are taken in UTC. For a chain
    with this node, the reader keeps a table's dates.

    Parameters
    ----------
    parts : list of str, default=[year, month, day, weekday, hour]
        Any of these, and ``day_of_year``, ``minute`` and ``elapsed`` (the days since 1970).
        Monday is ``weekday`` 0.
    columns : list of str, optional
        By default all columns that hold dates, as objects or as text.

    Examples
    --------
    .. code-block:: yaml

        - node: Date_Features
          parameters: {parts: [month, weekday]}
    """

    parts: Sequence[Part] = ("year", "month", "day", "weekday", "hour")
    columns: Sequence[str] = ()

    aliases = ("Date_Features",)
    input_types = ("FeatureVector",)
    takes_dates: ClassVar[bool] = True

    def validate(self) -> None:
        super().validate()
        require(len(self.parts) > 0, "parts", self.parts, "a list of one part or more")

    def _train(self, data: Batch) -> None:
        table = _table(data)
        if self.columns:
            names = table.columns[positions_by_name(self.columns, list(table), "column")]
        else:
            names = [
                name for name, cells in table.items() if holds_dates(cells.dropna().to_numpy())
            ]
        #: For each column of dates, whether its text has the day or the month first.
        self.orders_ = {name: read_dates(table[name])[1] for name in names}

    def _execute(self, data: Batch) -> Batch:
        import pandas as pd

        if not self.orders_:
            return data
        table = _table(data)
        made: dict[str, np.ndarray] = {}
        for name, order in self.orders_.items():
            dates = pd.DatetimeIndex(read_dates(table[name], order)[0])
            made |= {f"{name}_{part}": _part(dates, part) for part in self.parts}
        X = pd.concat(
            [table.drop(columns=list(self.orders_)), pd.DataFrame(made, table.index)], axis=1
        )
        return data.derive(FeatureVector, X=X, feature_names=list(X.columns))

    def sklearn_steps(self) -> list[Any]:
        if not self.orders_:
            return []
        dates = {name: _parsing(name, order) for name, order in self.orders_.items()}
        made = {f"{name}_{part}": _taking(name, part) for name in dates for part in self.parts}
        dropping = plain.calling("drop", columns=list(dates))
        return [plain.assigning(dates), plain.assigning(made), dropping]


def _parsing(name: str, order: str) -> list[Any]:
    """Exported steps that read dates as in training or as ISO 8601, and refuse other forms."""
    import pandas as pd

    steps = [plain.selecting(name), plain.calling("astype", "string")]
    if order:
        month_and_day = r"\2-\1" if order == DAY_FIRST else r"\1-\2"
        for year, century in ((r"\d{4}", ""), (r"[0-5]\d|6[0-8]", "20"), (r"\d\d", "19")):
            written = rf"^(\d\d?)[./-](\d\d?)[./-]({year})\b"
            iso = rf"{century}\g<3>-{month_and_day}"
            steps.append(plain.calling("replace", written, iso, regex=True))
    return [*steps, FunctionTransformer(pd.to_datetime, kw_args={"format": "ISO8601", "utc": True})]


def _taking(name: str, part: str) -> list[Any]:
    """Exported steps that do what ``_part`` does."""
    import pandas as pd

    if part == "elapsed":
        since = plain.calling("sub", pd.Timestamp(0, tz="UTC"))
        return [plain.selecting(name), since, plain.calling("div", pd.Timedelta(days=1))]
    field = attrgetter("dt.day_of_week" if part == "weekday" else f"dt.{part}")
    return [plain.selecting(name), FunctionTransformer(field), plain.calling("astype", "float64")]


def _table(data: Batch) -> Any:
    """The data as a DataFrame whose columns have names. A sparse matrix holds no dates."""
    import pandas as pd

    if hasattr(data.X, "tocsr"):
        return pd.DataFrame()
    return as_table(data).set_axis(names_of(data), axis=1)


def _part(dates: Any, part: str) -> np.ndarray:
    if part == "elapsed":
        return (dates.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return np.asarray(getattr(dates, "day_of_week" if part == "weekday" else part), float)
