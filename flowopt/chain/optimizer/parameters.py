"""An optimizer before there is data: its parameters, and how they are checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from inspect import Parameter, signature
from typing import Any, ClassVar, NamedTuple, Self

from sklearn.base import clone

from ..._compat.cloning import changed
from ..._utils.parameters import check_fields, check_known, field_types, from_mapping
from ...context import current_context
from ...errors import SpecError
from ...node.base import UNKNOWN_TYPE, BaseNode
from ...node.registry import find_class
from ...search.space import Space, is_listed
from ...search.strategies.base import Strategy
from ...spec.build import build_node
from ...spec.default_ranges import is_auto, with_real_defaults
from ...spec.section import located
from ...spec.sequence import check_entries, working_nodes
from ...spec.template import Template
from ...spec.variables import (
    UNSET,
    check_bound,
    check_used,
    declared_variables,
    fill,
    free_variables,
    is_choice,
    open_choices,
)
from ..flow import FlowNode, ends_in_probabilities
from ..trials import cuts_recordings
from .auto import AutoRanges
from .choices import with_choices
from .sections import Optimization, Parallelization, Scoring, ValidationSet
from .subflow import Subflow, corners_of

Section = Mapping[str, Any] | None
_SECTIONS: dict[str, Any] = {
    "validation_set": ValidationSet,
    "evaluation": Scoring,
    "parallelization": Parallelization,
}


class Settings(NamedTuple):
    """An optimizer's parameters, read and checked."""

    #: The subflow, with the variables that ``ranges: auto`` adds to it.
    entries: Sequence[Any]
    strategy: Strategy
    space: Space
    #: The variables that ``optimization`` gives values, though no alternative may use some of them.
    searched: list[str]
    nominal: Space
    validation: ValidationSet
    scoring: Scoring
    parallelization: Parallelization
    #: The workers that ``optimization`` asks for, which go before ``parallelization``.
    n_jobs: int | None


class OptimizerParameters(FlowNode):
    """The parameters that ``ParameterOptimizationBase`` documents."""

    nodes: Sequence[Any]
    optimization: Section = None
    validation_set: Section = None
    evaluation: Section = None
    parallelization: Section = None
    variables: Sequence[str] | None = None
    nominal_ranges: Mapping[str, Any] | str | None = None
    validation_parameter_settings: Section = None
    final_training_parameter_settings: Section = None
    debug: bool = False
    scored_by: Sequence[Any] | None = field(default=None, kw_only=True)

    output_type = "PredictionVector"
    #: Its options are keys of ``optimization``. With ``None``, a subclass searches by itself and
    #: reads ``optimization`` as it likes.
    strategy_type: ClassVar[type[Strategy] | None] = None
    #: The other keys of ``optimization``, from which the space is made.
    optimization_type: ClassVar[Any] = Optimization

    @classmethod
    def node_from_yaml(cls, node_spec: Mapping[str, Any]) -> BaseNode:
        """The checked node for an entry ``{"node": ..., "parameters": ...}`` of a parsed spec."""
        with located(node_spec):
            node = build_node({**node_spec, "node": cls})
            node.validate()
        return node

    @classmethod
    def check_parameters(cls, param_spec: Mapping[str, Any]) -> None:
        """Raise ``SpecError`` unless these are valid parameters of this optimizer."""
        cls.node_from_yaml({"parameters": param_spec})

    @classmethod
    def section_of(cls, key: Any) -> str | None:
        sections = list(_SECTIONS.items())
        if cls.strategy_type is not None:
            sections += [("optimization", k) for k in (cls.strategy_type, cls.optimization_type)]
        return next((name for name, kind in sections if key in field_types(kind)), None)

    def validate(self) -> None:
        super().validate()
        check_entries(self.nodes)
        settings = self._settings()
        self._check_variables(settings)
        check_bound(free_variables(self.scored_by), [])
        subflow = self._subflow(settings, self.validation_parameter_settings)
        subflow.check()
        subflow.splitter(settings.validation.splitter())
        if self.final_training_parameter_settings:
            self._subflow(settings, self.final_training_parameter_settings).check()

    def planned_nodes(self) -> list[BaseNode]:
        return self._final_subflow().typical_nodes()

    def fresh(self) -> Self:
        # Only copies of the nodes are ever trained, and not all can be cloned (CatBoost's cannot).
        kept = {"nodes": self.nodes, "scored_by": self.scored_by}
        return changed(clone(changed(self, **dict.fromkeys(kept))), **kept)

    def needs_model(self) -> bool:
        check_fields(self)
        check_entries(self.nodes)
        subflow = self._final_subflow()
        return subflow.estimator_type() is None and subflow.only_transforms()

    def scored_through(self, model: Sequence[BaseNode]) -> Self:
        return changed(self, scored_by=[*(self.scored_by or ()), *model])

    def predicts(self) -> bool:
        return not self.scored_by

    def example_nodes(self) -> list[list[BaseNode]]:
        """The nodes of some candidates, which between them use each value of each variable."""
        return list(self._final_subflow().example_nodes())

    def outermost_candidates(self) -> tuple[list[list[BaseNode]], bool]:
        """The nodes of some candidates, among them those whose windows reach furthest.

        With them comes whether all variables of the windows have listed values.
        """
        settings = self._settings()
        space = settings.space.crossed_with(settings.nominal)
        phases = (self.validation_parameter_settings, self.final_training_parameter_settings)
        subflows = [self._subflow(settings, phase) for phase in phases[: 1 + any(phases)]]
        names = subflows[0].variables_of(cuts_recordings)
        corners = [corner for each in space.alternatives for corner in corners_of(each, names)]
        axes = (each[name] for each in space.alternatives for name in names & each.keys())
        flows = [nodes for each in subflows for nodes in each.example_nodes(corners)]
        return flows, all(map(is_listed, axes))

    def get_output_type(self, input_type: str, as_string: bool = True) -> Any:
        if "nodes_" not in vars(self) and input_type != UNKNOWN_TYPE:
            self._final_subflow().check_input(input_type)
            input_type = UNKNOWN_TYPE  # some candidate fits it, though the typical one may not
        return super().get_output_type(input_type, as_string)

    def gives_probabilities(self) -> bool:
        if "nodes_" in vars(self):
            return super().gives_probabilities()
        return all(map(ends_in_probabilities, self.example_nodes()))  # Any candidate may win.

    def is_supervised(self) -> bool:
        return not cuts_recordings(self)  # a source provides the labels itself

    def runs_searches(self) -> bool:
        return True

    def _strategy_class(self) -> type[Strategy] | None:
        return self.strategy_type

    def _settings(self) -> Settings:
        validation, scoring, workers = (self._section(k, name) for name, k in _SECTIONS.items())
        nominal = Space(fill(self.nominal_ranges or {}, {}), "nominal_ranges")
        with located(self.optimization, "optimization"):
            entries, strategy, space, searched, keys = self._read_optimization(nominal)
        keys.apply_to(validation, scoring, self.validation_set or {})
        return Settings(
            entries, strategy, space, searched, nominal, validation, scoring, workers, keys.n_jobs
        )

    def _section(self, kind: Any, name: str) -> Any:
        section = getattr(self, name)
        with located(section, name):
            options = from_mapping(kind, fill(section, {}))
            options.check_options()
        return options

    def _read_optimization(
        self, nominal: Space
    ) -> tuple[Sequence[Any], Strategy, Space, list[str], Optimization]:
        strategy_type: Any = self._strategy_class()
        if strategy_type is None:
            return self.nodes, Strategy(ties="smallest"), Space({}), [], Optimization()
        given, own = fill(self.optimization or {}, {}), field_types(self.optimization_type)
        check_known(given, [*own, *field_types(strategy_type)], "key")
        keys = from_mapping(self.optimization_type, {k: v for k, v in given.items() if k in own})
        keys.check_options()
        options = {"ties": "smallest"} | {k: v for k, v in given.items() if k not in own}
        entries, settled = self.nodes, [*nominal.names, *(self.validation_parameter_settings or {})]
        if is_auto(keys.ranges):
            auto = AutoRanges(self.nodes, settled, as_grid=strategy_type.is_exhaustive)
            entries, keys.ranges = auto.entries, auto.ranges
        listed, options = self._read_space(keys, options)
        space = with_choices(listed, entries, settled)
        strategy: Any = from_mapping(strategy_type, options)
        if getattr(strategy, "random_state", 0) is None:
            strategy.random_state = current_context().run
        strategy.check(space)
        return entries, strategy, space, list(dict.fromkeys([*listed.names, *space.names])), keys

    def _read_space(self, keys: Any, options: dict[str, Any]) -> tuple[Space, dict[str, Any]]:
        """A node overrides this if pySPACE has another way to say what it searches."""
        if keys.ranges is None and not open_choices(self.nodes):
            raise SpecError(f"{self.name} needs ranges.", "optimization")
        return Space({} if keys.ranges is None else keys.ranges, "ranges"), options

    def _check_variables(self, settings: Settings) -> None:
        used, has_strategy = free_variables(settings.entries), self._strategy_class() is not None
        searched = sorted(settings.searched if has_strategy else {*(self.variables or used)})
        check_used([*declared_variables(vars(self)), *searched], used)
        for phase in (self.validation_parameter_settings, self.final_training_parameter_settings):
            given = [*searched, *settings.nominal.names, *(phase or {})]
            check_bound(used, given)
            if has_strategy and (twice := [name for name in used if given.count(name) > 1]):
                raise SpecError(f"the variable {twice[0]} is given values twice.", twice[0])

    def _final_subflow(self) -> Subflow:
        return self._subflow(self._settings(), self.final_training_parameter_settings)

    def _subflow(self, settings: Settings, phase: Section) -> Subflow:
        own, nominal = settings.strategy.examples(settings.space), settings.nominal.examples()
        examples = [
            {**own[index % len(own)], **nominal[index % len(nominal)]}
            for index in range(max(len(own), len(nominal)))
        ]
        unset = dict.fromkeys([*settings.searched, *settings.nominal.names], UNSET)
        model = working_nodes(Template(self.scored_by or ()).known_nodes({}))
        return Subflow(settings.entries, phase, examples, unset, model)


def untuned_values(entries: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """For each variable that is a whole parameter, the value that the parameter has by default."""
    for entry in entries:
        if isinstance(entry, list | tuple):  # a branch
            yield from untuned_values(entry)
            continue
        if not isinstance(entry, Mapping):
            kind, given = type(entry), vars(entry)
        elif free_variables(entry["node"]) or not isinstance(entry.get("parameters"), Mapping):
            continue
        else:
            kind, given = entry["node"], entry["parameters"]
        if is_choice(given):
            for choice in given["choices"].values():
                yield from untuned_values(choice)
        kind = kind if isinstance(kind, type) else find_class(kind)
        if getattr(kind, "holds_nodes", False) and isinstance(given.get("nodes"), list | tuple):
            yield from untuned_values(given["nodes"])
        accepted = signature(kind).parameters.values()
        defaults = {p.name: p.default for p in accepted if p.default is not Parameter.empty}
        for name, default in with_real_defaults(kind, defaults).items():
            if isinstance(given.get(name), str):
                yield given[name], default
