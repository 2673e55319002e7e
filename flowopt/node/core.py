"""What a node is to a chain and to the engine: parameters, and batches in and out."""

import dataclasses
import inspect
import sys
from collections import deque
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from .._compat.cloning import changed, holds_only_constants
from .._utils.parameters import check_fields
from ..context import SharedWork, offering
from ..data import Batch, Fold, PredictionVector
from ..errors import SpecError

if TYPE_CHECKING:
    from .roles import SplitterNode

ALL_TYPES = ("PredictionVector", "FeatureVector", "TimeSeries")
#: Stands for a type that only the data can tell.
UNKNOWN_TYPE = "Batch"


def type_name(data: Batch) -> str:
    """The name under which ``input_types`` lists a batch's type."""
    names = [kind.__name__ for kind in type(data).__mro__]
    return next((name for name in names if name in (*ALL_TYPES, "Recordings")), names[0])


def _has_annotations(cls: type) -> bool:
    if sys.version_info >= (3, 14):
        # Annotations are evaluated when they are read, and may name classes that do not exist yet.
        from annotationlib import Format

        return bool(inspect.get_annotations(cls, format=Format.FORWARDREF))
    return bool(inspect.get_annotations(cls))


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
class _AnnotationsAreParameters:
    """Gives a subclass the constructor of a dataclass, unless it writes its own."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if "__init__" not in vars(cls) and _has_annotations(cls):
            dataclasses.dataclass(cls, eq=False, repr=False)
        super().__init_subclass__(**kwargs)


class Declaration(_AnnotationsAreParameters, BaseEstimator):
    """What a node says about itself before there is data: its name, parameters and types."""

    _: dataclasses.KW_ONLY
    store: bool = False
    retrain: bool = False
    buffering: bool = False
    keep_in_history: bool = False

    #: Names that do not follow from the class name. The first is the one that listings show.
    aliases: ClassVar[tuple[str, ...]] = ()
    input_types: ClassVar[tuple[str, ...]] = ALL_TYPES
    #: ``None`` if the output has the input's type.
    output_type: ClassVar[str | None] = None

    @property
    def name(self) -> str:
        return self.spec_name()

    @classmethod
    def spec_name(cls) -> str:
        """The name under which specs and listings usually show this node."""
        own_aliases = vars(cls).get("aliases")
        return own_aliases[0] if own_aliases else cls.__name__.removesuffix("Node")

    @classmethod
    def section_of(cls, key: Any) -> str | None:
        """The parameter, itself a mapping, under which this key belongs."""
        return None

    def fresh(self) -> Self:
        """An untrained node with the same parameters."""
        return changed(self) if holds_only_constants(self) else clone(self)

    def validate(self) -> None:
        """Raise ``SpecError`` if the parameters are wrong, whatever the data."""
        check_fields(self)

    def get_output_type(self, input_type: str) -> str:
        """The name of the output's type, given the input's."""
        if input_type not in (*self.input_types, UNKNOWN_TYPE):
            raise SpecError(
                f"{self.name} takes {' or '.join(self.input_types)}, but is given {input_type}."
            )
        return self.output_type or input_type

    def predicts(self) -> bool:
        """Whether the output is predictions, whatever the input is."""
        return (self.output_type or self.get_output_type(UNKNOWN_TYPE)) == "PredictionVector"

    def estimator_type(self) -> str | None:
        """``"classifier"``, ``"regressor"``, or ``None`` for a node that does not predict."""
        return "classifier" if self.output_type == "PredictionVector" else None

    def is_supervised(self) -> bool:
        """Whether training needs labels."""
        return False

    def runs_searches(self) -> bool:
        """Whether training runs a search, in this node or in one inside it."""
        return False

    def reads_history(self) -> bool:
        """Whether it needs the output of an earlier node that has ``keep_in_history``."""
        return False

    def validates_internally(self) -> bool:
        """Whether training sets some rows aside, for cross-validation or early stopping."""
        return False

    def stops_early(self) -> bool:
        """Whether training always validates on the rows of :meth:`validation_fold`."""
        return False

    def validation_fold(self, data: Batch) -> Fold | None:
        """The rows that early stopping would train and validate on, if flowopt chooses them."""
        return None

    def resamples(self) -> bool:
        """Whether the next node trains on other rows than this one was given."""
        return False

    def score_splitter(self) -> "SplitterNode | None":
        """For a node that learns from out-of-fold scores: the splitter that makes those folds."""
        return None


class Trainable(Declaration):
    """Training and executing on batches, which is how chains and the engine drive a node."""

    #: Declares that the node learns nothing and treats each sample alone, so that the engine
    #: may run it once on all rows instead of once per fold.
    row_wise: ClassVar[bool] = False

    # The hooks that a subclass implements

    def _train(self, data: Batch) -> None:
        """Learn from all the training data, forgetting whatever was learnt before."""

    def _stop_training(self) -> None:
        """Finish what ``_train`` began."""

    def _execute(self, data: Any) -> Batch:
        """The output for a batch."""
        return data

    # What follows from the hooks that it has implemented

    def _overrides(self, base: type, method: str) -> bool:
        return getattr(type(self), method) is not getattr(base, method)

    def is_trainable(self) -> bool:
        return self._overrides(Trainable, "_train") or self._overrides(Trainable, "_stop_training")

    def is_row_wise(self) -> bool:
        return self.row_wise and not self.is_trainable()

    def gives_probabilities(self) -> bool:
        """Whether its predictions hold probabilities. Unless a subclass knows, training tells."""
        return vars(self).get("_gives_probabilities", self.__sklearn_is_fitted__())

    # What chains and the engine call

    def train(self, data: Batch, work: SharedWork | None = None) -> None:
        """Learn from a batch. ``work`` is what the engine shares among nodes with this input."""
        self._check_training_data(data)
        with offering(work):
            self._train(data)
            self._stop_training()
        self._is_trained = True
        if not self._overrides(Trainable, "gives_probabilities") and self.predicts():
            sample = self._execute(data[:1])
            self._gives_probabilities = (
                isinstance(sample, PredictionVector) and sample.probabilities is not None
            )

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        """Train, and give the output on which the next node trains."""
        self.train(data, work)
        return self._execute(data)

    def _check_training_data(self, data: Batch) -> None:
        if data.y is None and self.is_supervised():  # the second is the slower question
            data.require_labels(self.name)
        #: The samples that wait for ``present_label``. Those of an earlier training are dropped.
        self._buffer: deque[Batch] | None = None

    def _forget(self) -> None:
        self.__dict__.pop("_is_trained", None)

    def _check_trained(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"{self.name} is not trained yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "_is_trained" in vars(self) or not self.is_trainable()
