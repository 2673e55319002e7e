"""Commands and their options. The work is imported by the command that needs it."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .. import __version__
from .._utils.files import tracking_inputs
from ..errors import InputError
from .messages import few_warnings, one_error

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="""\b
    Examples:
      flowopt run --input table.csv --label-column outcome
      flowopt run chain.yaml --input table.csv --label-column outcome
      flowopt fit chain.yaml --input table.csv --model tuned.flowopt
      flowopt predict tuned.flowopt --input new.csv --output predictions.csv
      flowopt nodes AGS_Search""",
)

#: A wheel lacks ``specs``, so this is a copy of the example there. A test keeps the two equal.
_ANY_TABLE = Path(__file__).with_name("any_table.yaml")

Spec = Annotated[
    Path | None,
    typer.Argument(
        help="A node chain or an operation file, in YAML. Without one, flowopt chooses among a "
        "linear model, a forest and boosting for the table in --input."
    ),
]
Input = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        metavar="PATH",
        help="A table, an .npz, a recording, a folder, a pattern or sklearn:NAME. Takes several.",
    ),
]
Storage = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder that input paths start from.")
]
Label = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="By default the column called label, class or target."),
]
Group = Annotated[
    str | None, typer.Option(metavar="NAME", help="Rows of one group are never split up.")
]
Ignored = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Leave a column out. Can be repeated.")
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=ROLE",
        help="Read a column as text, number, date, id, label, group, time or ignore. "
        "Can be repeated.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Give a placeholder a value. Can be repeated."
    ),
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Worker processes; -1 for all cores.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask cluster.")
]


class _Command(TyperCommand):
    """Refuses an option that is given twice, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _one_input_each(args)
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[0]} is given {count} times, but takes one value.")
        return super().parse_args(ctx, args)


def _one_input_each(args: list[str]) -> list[str]:
    """``--input a b``, which the shell makes of a pattern, as ``--input a --input b``.

    If the spec or the model has not been named elsewhere, it is the last of such a list,
    unless that has the suffix of the input before it.
    """
    loose = [
        index
        for index, (before, word) in enumerate(zip(["", *args], args, strict=False))
        if not word.startswith("-") and (not before.startswith("--") or "=" in before)
    ]
    further: list[int] = []
    for index in loose:
        if index - 1 in further[-1:] or args[max(index - 2, 0)] == "--input":
            further.append(index)
    if further and further == loose:
        before, last = (Path(args[further[-1] - back]).suffix for back in (1, 0))
        if not last or last != before:
            further.pop()
    repeated = set(further)
    return [w for i, word in enumerate(args) for w in (*["--input"] * (i in repeated), word)]


_command = partial(app.command, cls=_Command)


@contextmanager
def _guarded() -> Iterator[None]:
    """What holds for every command: it spares its inputs, and says little besides its results."""
    with one_error(), few_warnings(), tracking_inputs():
        _import_libraries()
        yield


@cache
def _import_libraries() -> None:
    """Import what every command needs, out of the garbage collector's sight.

    These modules live as long as the process. Searching them for garbage, while they load and
    again at exit, would take a quarter of a short command's time.
    """
    gc.disable()
    try:
        import_module("flowopt_nodes")
        gc.freeze()
    finally:
        gc.enable()


def _spec_or_default(spec: Path | None, source: list[str] | None) -> Path:
    if spec is None and not source:
        raise InputError("Name a spec, or give a table with --input.")
    if spec is not None and spec.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".arff"):
        raise InputError(f"{spec} is a table, and not a spec. Put --input before it.")
    return spec or _ANY_TABLE


def _folder_name(source: list[str]) -> str:
    """The first input's name, without what a pattern or ``sklearn:`` adds to it."""
    return "_".join(re.findall(r"[\w-]+", Path(source[0]).stem)) or _ANY_TABLE.stem


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"flowopt {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Tune and evaluate chains of processing nodes."""


@_command(epilog="\b\nflowopt run chain.yaml --input table.csv --label-column outcome --jobs 4")
@_guarded()
def run(
    spec: Spec = None,
    source: Input = None,
    storage: Storage = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="By default results/<name of the spec, or else of the input>."
        ),
    ] = None,
    jobs: Jobs = None,
    label_column: Label = None,
    group_column: Group = None,
    ignore_column: Ignored = None,
    column: Roles = None,
    settings: Settings = None,
    scheduler: Scheduler = None,
    permutations: Annotated[
        int | None,
        typer.Option(metavar="N", help="Test against chance: repeat all with N permuted labels."),
    ] = None,
    importance: Annotated[
        bool, typer.Option("--importance", help="Shuffle each feature of the held-out parts.")
    ] = False,
    learning_curve: Annotated[
        bool, typer.Option("--learning-curve", help="Also train on parts of the training data.")
    ] = False,
) -> None:
    """Score a spec on held-out data. Run it again to resume."""
    from . import commands
    from .loading import DataOptions

    data = DataOptions(
        source, storage, label_column, group_column, ignore_column or [], column or [], not spec
    )
    chosen = _spec_or_default(spec, source)
    folder = output or Path("results", spec.stem if spec else _folder_name(source or []))
    analyses = {
        "permutations": permutations,
        "importance": importance or None,
        "learning_curve": learning_curve or None,
    }
    given = {name: value for name, value in analyses.items() if value is not None}
    commands.run(chosen, settings or [], data, folder, jobs, scheduler, given, not output)


@_command(epilog="\b\nflowopt report results/quickstart")
@_guarded()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `flowopt run` wrote.")],
) -> None:
    """Show a run's summary again, and rebuild its report.html."""
    from . import commands

    commands.report(folder)


@_command(
    epilog="\b\nflowopt check chain.yaml --set C=1\nflowopt check chain.yaml --input table.csv"
)
@_guarded()
def check(
    spec: Spec = None,
    source: Input = None,
    storage: Storage = None,
    label_column: Label = None,
    group_column: Group = None,
    ignore_column: Ignored = None,
    column: Roles = None,
    settings: Settings = None,
) -> None:
    """Check a spec. With --input, also show how the data is read, and whether it suits."""
    from .check import check
    from .loading import DataOptions

    data = DataOptions(
        source, storage, label_column, group_column, ignore_column or [], column or [], not spec
    )
    check(_spec_or_default(spec, source), settings or [], data)


@_command(epilog="\b\nflowopt fit chain.yaml --input table.csv --model tuned.flowopt")
@_guarded()
def fit(
    spec: Spec = None,
    *,
    model: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model.")],
    source: Input = None,
    storage: Storage = None,
    jobs: Jobs = None,
    label_column: Label = None,
    group_column: Group = None,
    ignore_column: Ignored = None,
    column: Roles = None,
    settings: Settings = None,
    scheduler: Scheduler = None,
) -> None:
    """Tune and train a chain on all the data, and save it."""
    from . import commands
    from .loading import DataOptions

    data = DataOptions(
        source, storage, label_column, group_column, ignore_column or [], column or [], not spec
    )
    commands.fit(_spec_or_default(spec, source), settings or [], data, model, jobs, scheduler)


@_command(epilog="\b\nflowopt predict tuned.flowopt --input new.csv --output predictions.csv")
@_guarded()
def predict(
    model: Annotated[Path, typer.Argument(help="A file that `flowopt fit` wrote.")],
    source: Annotated[
        list[str], typer.Option("--input", metavar="PATH", help="The data to predict.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
) -> None:
    """Apply a saved model."""
    from .predict import predict

    predict(model, source, output)


@_command(epilog="\b\nflowopt export tuned.flowopt --output tuned.joblib")
@_guarded()
def export(
    model: Annotated[Path, typer.Argument(help="A file that `flowopt fit` wrote.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The joblib file to write.")],
) -> None:
    """Write a saved model as a scikit-learn estimator that needs no flowopt."""
    from .export import export

    export(model, output)


@_command(epilog="\b\nflowopt nodes AGS_Search\nflowopt nodes RandomForestClassifier")
@_guarded()
def nodes(
    name: Annotated[str | None, typer.Argument(help="A node or an estimator.")] = None,
) -> None:
    """List the nodes, or describe one."""
    from .reference import describe_node, list_nodes

    print(list_nodes() if name is None else describe_node(name))


def main() -> None:
    app()
