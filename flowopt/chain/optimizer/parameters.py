"""An optimizer before there is data: its parameters, and how they are checked."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ..._utils.parameters import field_types, from_mapping
from ...errors import SpecError
from ...node.base import UNKNOWN_TYPE, BaseNode
from ...search.options import SearchOptions
from ...search.strategies.grid import check_axes
from ...search.trial import Point
from ...spec.build import build_node
from ...spec.section import located
from ...spec.sequence import check_entries
from ...spec.variables import check_bound, check_used, declared_variables, fill, free_variables
from ..flow import FlowNode
from .sections import Parallelization, Scoring, ValidationSet
from .subflow import Subflow, probes

Section = Mapping[str, Any] | None
_SECTIONS: dict[str, Any] = {
    "validation_set": ValidationSet,
    "evaluation": Scoring,
    "parallelization": Parallelization,
}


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

    output_type = "PredictionVector"
    #: The dataclass that checks ``optimization``. With ``None`` a subclass reads it as it is.
    options_type: ClassVar[type[SearchOptions] | None] = None

    def sample_candidates(self) -> Sequence[Point]:
        """A few candidates that between them use each value, for checking the subflow."""
        return [{}]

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
        sections = {**_SECTIONS, "optimization": cls.options_type}
        return next((name for name, kind in sections.items() if key in field_types(kind)), None)

    def validate(self) -> None:
        super().validate()
        check_entries(self.nodes)
        validation, _, _ = self._sections()
        self._check_variables()
        subflow = self._subflow(self.validation_parameter_settings)
        subflow.check()
        subflow.splitter(validation.splitter())
        if self.final_training_parameter_settings:
            self._subflow(self.final_training_parameter_settings).check()

    def _sections(self) -> tuple[ValidationSet, Scoring, Parallelization]:
        validation, scoring, workers = (self._section(k, name) for name, k in _SECTIONS.items())
        return validation, scoring, workers

    def _section(self, kind: Any, name: str) -> Any:
        section = getattr(self, name)
        with located(section, name):
            options = from_mapping(kind, fill(section, {}))
            options.check_options()
        return options

    def options(self) -> Any:
        """``optimization``, checked, as an object of ``options_type``."""
        if self.options_type is None:
            return SearchOptions()
        return self._section(self.options_type, "optimization")

    def _nominal_axes(self) -> Mapping[str, Sequence[Any]]:
        ranges = fill(self.nominal_ranges or {}, {})
        check_axes(ranges, "nominal_ranges")
        return ranges

    def _check_variables(self) -> None:
        used = free_variables(self.nodes)
        searched = {name for candidate in self.sample_candidates() for name in candidate}
        if self.options_type is None:
            searched |= {*(self.variables or used)}
        check_used([*declared_variables(vars(self)), *sorted(searched)], used)
        for settings in (
            self.validation_parameter_settings,
            self.final_training_parameter_settings,
        ):
            given = [*sorted(searched), *self._nominal_axes(), *(settings or {})]
            check_bound(used, given)
            if twice := [name for name in used if given.count(name) > 1 and self.options_type]:
                raise SpecError(f"the variable {twice[0]} is given values twice.", twice[0])

    def _subflow(self, settings: Section) -> Subflow:
        own, nominal = self.sample_candidates(), list(probes(self._nominal_axes()))
        samples = [
            {**own[index % len(own)], **nominal[index % len(nominal)]}
            for index in range(max(len(own), len(nominal)))
        ]
        return Subflow(self.nodes, settings, samples)

    def planned_nodes(self) -> list[BaseNode]:
        return self._subflow(self.final_training_parameter_settings).typical_nodes()

    def get_output_type(self, input_type: str, as_string: bool = True) -> Any:
        if "nodes_" not in vars(self) and input_type != UNKNOWN_TYPE:
            self._subflow(self.final_training_parameter_settings).check_input(input_type)
            input_type = UNKNOWN_TYPE  # some candidate fits it, though the typical one may not
        return super().get_output_type(input_type, as_string)

    def is_supervised(self) -> bool:
        return True

    def runs_searches(self) -> bool:
        return True
