"""A spec file as a whole: a chain, or a pySPACE operation that varies chains over settings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from .._utils.parameters import from_mapping, matches_type, require
from ..data.schema import ROLES
from ..errors import SpecError, suggestion
from ..node.roles import DatasetSinkNode
from ..search.space import Space
from ..spec import advise, advise_overridden, load_yaml, parse_yaml
from ..spec.faults import add_faults, chain_faults, peeled_faults
from ..spec.locations import find_beside
from ..spec.section import like, locate, located
from ..spec.sequence import check_entries
from ..spec.template import Template
from ..spec.variables import (
    as_expression,
    check_bound,
    check_used,
    fill,
    free_variables,
    spelled_as,
)
from .evaluation import Variant
from .follow_ups import Requests
from .task import CLASSIFICATION, TASK

#: Placeholders that every run defines.
INPUT_DATASET, RESULT_DIRECTORY = "__INPUT_DATASET__", "__RESULT_DIRECTORY__"
_DEFINED = (INPUT_DATASET, RESULT_DIRECTORY, TASK)
_TEMPLATE = "__Template__"
_FILLED_LATER = ("node_chain", "constraints")
_WITHOUT_EFFECT = ("backend", "compression", "old_parameter_constraints")


@dataclass(kw_only=True)
class _Keys:
    """The keys of an operation file."""

    type: Literal["node_chain"] = "node_chain"
    input_path: str | Sequence[str] | None = None
    label_column: str | None = None
    group_column: str | None = None
    ignore_columns: Sequence[str] = ()
    columns: Mapping[str | int, str] = field(default_factory=dict)
    runs: int = 1
    permutations: int = 0
    importance: bool = False
    learning_curve: bool = False
    node_chain: Any = None
    templates: Sequence[str] | None = None
    parameter_ranges: Any = None
    parameter_settings: Sequence[Mapping[str, Any]] | None = None
    constraints: Sequence[str] = ()
    hide_parameters: Sequence[str] = ()
    store_node_chain: bool = False
    backend: Any = None
    storage_format: Any = None
    compression: Any = None
    old_parameter_constraints: Any = None

    def requests(self) -> Requests:
        return Requests(self.permutations, self.importance, self.learning_curve)


@dataclass
class Operation:
    """Chains, the settings of their placeholders, and the data to run them on."""

    keys: _Keys
    #: The folder of the spec, from which its relative paths start.
    folder: Path
    chains: dict[str, Template] = field(default_factory=dict)
    settings: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(cls, spec: str | Path, parameters: Mapping[str, Any] | None = None) -> Self:
        """Read a file, or YAML text of several lines. ``parameters`` override its settings."""
        is_text = isinstance(spec, str) and ("\n" in spec or spec.lstrip().startswith(("- ", "[")))
        tree = parse_yaml(str(spec)) if is_text else load_yaml(spec)
        if not isinstance(tree, Mapping | list) or not tree:
            raise SpecError(
                f"{'the spec' if is_text else spec} must hold a list of nodes, or an operation "
                f"with the key node_chain, but it {'is empty' if not tree else 'is plain text'}."
            )
        if isinstance(tree, Mapping) and "window_defs" in tree:  # a windower file, to be checked
            tree = [like(tree, {"node": "EEG_Source", "parameters": tree})]
        if isinstance(tree, list):
            tree = {"node_chain": tree}
        folder = Path() if is_text else Path(spec).parent
        with _naming_all_faults(tree, folder, parameters or {}), located(tree):
            if "node" in tree:
                raise SpecError("a chain is a list: begin each node with '- node:'.", "node")
            operation = cls(_read_keys(tree), folder)
            operation._read_chains()
            operation._read_settings(tree, parameters or {})
        return operation

    def _read_chains(self) -> None:
        if self.keys.templates:
            chains = {
                name: load_yaml(_template_path(self.folder, name)) for name in self.keys.templates
            }
        elif self.keys.node_chain is not None:
            chains = {"": self.keys.node_chain}
        else:
            raise SpecError("an operation needs node_chain or templates.")
        for name, entries in chains.items():
            check_entries(entries)
            self.chains[name] = Template(entries)

    def _read_settings(self, tree: Mapping[str, Any], parameters: Mapping[str, Any]) -> None:
        keys = self.keys
        constraints = [as_expression(constraint) for constraint in keys.constraints]
        used = free_variables([chain.entries for chain in self.chains.values()])
        constrained = free_variables(constraints)
        overrides = spelled_as(used | constrained, parameters)
        if keys.parameter_ranges is not None:
            ranges = Space(keys.parameter_ranges, "parameter_ranges")
            fixed = {name: [value] for name, value in overrides.items()}
            settings = ranges.crossed_with(Space(fixed)).points()
        else:
            settings = [{**setting, **overrides} for setting in keys.parameter_settings or [{}]]
        for setting in settings:
            check_bound({k: v for k, v in used.items() if k not in _DEFINED}, setting)
            check_used(setting, used | constrained, "__")
        with located(tree, "constraints", "constraints"):
            for setting in settings:
                check_bound(constrained, setting)
                if all(fill(constraint, setting) for constraint in constraints):
                    self.settings.append(setting)
        if not self.settings:
            raise SpecError("no setting meets the constraints.", "constraints")

    def variants(
        self, dataset: str = "", result_directory: str = "", task: str = CLASSIFICATION
    ) -> list[Variant]:
        """Each chain under each setting, checked."""
        defined = {INPUT_DATASET: dataset, RESULT_DIRECTORY: result_directory, TASK: task}
        try:
            return [
                Variant(self._columns(name, setting), chain.checked_nodes({**defined, **setting}))
                for name, chain in self.chains.items()
                for setting in self.settings
            ]
        except SpecError as error:
            for chain in self.chains.values():
                add_faults(error, chain_faults(chain.entries, [*defined, *self.settings[0]]))
            raise

    def written_format(self, variants: Sequence[Variant]) -> str | None:
        """The format of the data sets that these variants write; ``None`` if they give scores."""
        ends, given = [variant.nodes[-1] for variant in variants], self.keys.storage_format
        sinks = [node for node in ends if isinstance(node, DatasetSinkNode)]
        if not sinks:
            if given is not None:
                advise("storage_format has no effect, since the chain writes no data set.")
            return None
        if len(sinks) < len(ends):
            raise SpecError(
                f"some chains end in {sinks[0].name}, and others give scores. Make them two "
                "operations."
            )
        name = str((given[0] if isinstance(given, list) and given else given) or "npz").casefold()
        if name == "pickle":
            advise("storage_format: pickle gives npz, since a pickle can run any code.")
            return "npz"
        for sink in sinks:
            if sink.file_stem and name not in (known := ("npz", *sink.export_formats)):
                raise SpecError(
                    f"{sink.name} cannot write storage_format {name!r}. {suggestion(name, known)}",
                    "storage_format",
                )
        return name

    def only_variant(self, task: str = CLASSIFICATION) -> Variant:
        """The chain of a spec that is to give one model."""
        variants = self.variants(task=task)
        if len(variants) > 1:
            raise SpecError(
                f"the spec has {len(variants)} settings, but a model needs one. Fix the values "
                "with --set NAME=VALUE or parameters=, or let an optimizer node choose them."
            )
        return variants[0]

    def only_chain(self) -> list[Any]:
        """The nodes of :meth:`only_variant`. If they depend on the task, it is left to the data."""
        nodes, [chain], [setting] = self.only_variant().nodes, self.chains.values(), self.settings
        if TASK in setting or TASK not in chain.variables:
            return nodes
        return fill(chain.entries, {INPUT_DATASET: "", RESULT_DIRECTORY: "", **setting})

    def _columns(self, template: str, setting: Mapping[str, Any]) -> dict[str, Any]:
        columns = {_TEMPLATE: template, **setting} if len(self.chains) > 1 else setting
        return {k: v for k, v in columns.items() if k not in self.keys.hide_parameters}


def _template_path(folder: Path, name: str) -> Path:
    if path := find_beside(folder, name, ("node_chains", ".")):
        return path
    raise SpecError(f"there is no template {name!r} in node_chains or beside it.", "templates")


@contextmanager
def _naming_all_faults(
    tree: Mapping[str, Any], folder: Path, parameters: Mapping[str, Any]
) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        if "node" not in tree:
            add_faults(error, _operation_faults(tree, folder, parameters))
        raise


def _operation_faults(
    tree: Mapping[str, Any], folder: Path, parameters: Mapping[str, Any]
) -> Iterator[SpecError]:
    for fault in peeled_faults(_read_keys, tree):
        locate(fault, tree)
        yield fault
    chains = [tree.get("node_chain")]
    names = tree.get("templates", ())
    for name in names if matches_type(names, Sequence[str]) else ():
        try:
            chains.append(load_yaml(_template_path(folder, name)))
        except SpecError as fault:
            locate(fault, tree)
            yield fault
    # The settings may be what is wrong, so any placeholder that is named outside a chain counts.
    outside = repr([value for key, value in tree.items() if key != "node_chain"])
    for chain in chains:
        used = free_variables(chain)
        given = [*_DEFINED, *spelled_as(used, parameters), *(n for n in used if n in outside)]
        yield from chain_faults(chain, given)


def _read_keys(tree: Mapping[str, Any]) -> _Keys:
    outside_chain = like(tree, {key: v for key, v in tree.items() if key not in _FILLED_LATER})
    keys = from_mapping(_Keys, {**tree, **fill(outside_chain, {})})
    require(1 <= keys.runs <= 10_000, "runs", keys.runs, "from 1 to 10,000")
    keys.requests()  # this checks them
    for column, role in keys.columns.items():
        if role not in ROLES:
            raise SpecError(
                f"column {column!r} has no role {role!r}. {suggestion(role, ROLES)}", "columns"
            )
    for name in _WITHOUT_EFFECT:
        if name in tree:
            advise(f"{name} has no effect.")
    advise_overridden(keys, "templates", "node_chain")
    advise_overridden(keys, "parameter_ranges", "parameter_settings")
    if keys.store_node_chain:
        advise("store_node_chain has no effect: `flowopt fit` saves a trained chain.")
    return keys
