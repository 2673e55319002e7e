"""A list of nodes that trains, predicts and evaluates itself."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .._utils.parameters import matches_type, require
from ..context import current_context, use_context
from ..data import Batch, Dataset, as_batch
from ..models.trial import TrialRows
from ..node.base import BaseNode
from ..node.registry import find_class
from ..report.progress import progress_for
from ..spec.sequence import check_entries
from ..spec.template import Template
from ..spec.variables import check_bound, free_variables
from .evaluation import Evaluation, Variant, evaluate, generated_data, results_table
from .flow import FlowNode
from .follow_ups import Requests, follow_up
from .operation import Operation
from .task import CLASSIFICATION, TASK, task_of

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline


class NodeChain(FlowNode):
    """Nodes and scikit-learn estimators, applied in turn. A chain is an estimator itself.

    Parameters
    ----------
    nodes : list
        Nodes, estimators, or mappings ``{"node": NAME, "parameters": {...}}``.
    run : int, optional
        The run number, which seeds splitters and every unset ``random_state``. 0 by default.
    n_jobs : int, optional
        Worker processes for searches and evaluations; -1 for one per core. By default each
        optimizer's ``parallelization`` decides.
    journal : path, optional
        A SQLite file of finished fold scores, from which an interrupted search resumes.
    verbose : bool, default=False
        Show the progress of searches and evaluations: a bar in a terminal or a notebook.

    Attributes
    ----------
    nodes_ : list of BaseNode
        The trained nodes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import NodeChain
    >>> X, y = load_iris(return_X_y=True)
    >>> chain = NodeChain([{"node": "CV_Splitter", "parameters": {"splits": 3}}, SVC()])
    >>> len(chain.evaluate(X, y))
    3
    >>> chain.fit(X, y).predict(X[:2])
    array([0, 0])
    """

    nodes: Sequence[Any]
    run: int | None = None
    n_jobs: int | None = None
    journal: str | Path | None = None
    verbose: int | bool = False

    @classmethod
    def from_yaml(
        cls, spec: str | Path, parameters: Mapping[str, Any] | None = None, **options: Any
    ) -> Self:
        """Read and check a chain: a file, or YAML text of several lines.

        ``parameters`` gives values to placeholders such as ``${__C__}``. An operation file must
        come to one setting. ``options`` are the constructor's.
        """
        return cls(Operation.read(spec, parameters).only_chain(), **options)

    @classmethod
    def of_trained(cls, nodes: list[BaseNode]) -> Self:
        """A trained chain of nodes that were trained in turn."""
        chain = cls([node.fresh() for node in nodes])
        chain.nodes_, chain._is_trained = nodes, True
        return chain

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a model that :meth:`save` wrote. No code from the file is run."""
        from ..models.model_file import load_model

        return load_model(path)

    def save(self, path: str | Path) -> None:
        """Write the trained chain, its resolved spec and the library versions to one file."""
        from ..models.model_file import save_model

        save_model(self, path)

    def to_sklearn(self) -> "Pipeline":
        """The trained chain as a fitted scikit-learn ``Pipeline`` that needs no flowopt.

        It takes the same table and predicts the same labels. If a node has no counterpart in
        scikit-learn, the error names it.
        """
        from ..models.export import to_sklearn

        return to_sklearn(self)

    def stream(self, channel_names: Sequence[str] | None = None) -> Any:
        """An object whose ``push(chunk, markers=())`` applies the trained chain to a live signal.

        ``push`` returns the predictions of the windows that the chunk completes. A chunk has the
        channels of the training data in their order, or else those in ``channel_names``.
        """
        self._check_trained()
        source: Any = find_class("EEG_Source")
        return source.open_stream(self, channel_names)

    def planned_nodes(self) -> list[BaseNode]:
        return self._nodes_for(CLASSIFICATION)

    def _nodes_for(self, task: str) -> list[BaseNode]:
        check_entries(self.nodes)
        return Template(self.nodes).known_nodes({TASK: task})

    def _task(self, data: Batch) -> str:
        return task_of(data) if TASK in free_variables(self.nodes) else CLASSIFICATION

    def validate(self) -> None:
        super().validate()
        require((self.run or 0) >= 0, "run", self.run, "0 or more")
        check_entries(self.nodes)
        check_bound({k: v for k, v in free_variables(self.nodes).items() if k != TASK}, [])
        Template(self.nodes).checked_nodes({TASK: CLASSIFICATION})

    def is_supervised(self) -> bool:
        return False  # the nodes say so themselves: a source may be what provides the labels

    def runs_searches(self) -> bool:
        return any(node.runs_searches() for node in self._steps())

    def _train(self, data: Batch) -> None:
        with self._settings():
            self._train_nodes(self._nodes_for(self._task(data)), data)
        self._trial_rows = TrialRows(data)

    @contextmanager
    def _settings(self) -> Iterator[None]:
        journal = None if self.journal is None else Path(self.journal)
        given = {"run": self.run, "n_jobs": self.n_jobs, "journal": journal}
        changes = {name: value for name, value in given.items() if value is not None}
        with use_context(**changes), progress_for(self.verbose):
            yield

    def _input_batch(self, X: Any, y: Any = None, **annotations: Any) -> Batch:
        return as_batch(generated_data(self.planned_nodes()) if X is None else X, y, **annotations)

    def evaluate(
        self,
        X: Any = None,
        y: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        runs: int = 1,
        permutations: int = 0,
        importance: bool = False,
        learning_curve: bool = False,
    ) -> "pd.DataFrame":
        """Score the chain on held-out data, through its splitter and its sink.

        Returns a row per run and split, with the metrics and what each optimizer chose. Its
        ``attrs["summary"]`` has each metric over all splits, and ``attrs["predictions"]`` a row per
        held-out sample. ``permutations`` tests the score against chance, ``importance`` shuffles
        each feature of the test parts, and ``learning_curve`` trains on less data: see
        :doc:`conclusions`. The chain itself stays untrained.
        """
        from .attributes import add_attributes

        requests = Requests(permutations, importance, learning_curve)
        result = self._evaluation(X, y, groups=groups, weights=sample_weight, runs=runs)
        table = results_table([result]).drop(columns="__Dataset__")
        with self._settings():
            follow_up([result], requests)
        add_attributes(table, result)
        return table

    def _evaluation(self, X: Any, y: Any = None, *, runs: int, **annotations: Any) -> Evaluation:
        self.validate()
        require(matches_type(runs, int) and runs >= 1, "runs", runs, "a whole number, 1 or more")
        data = self._training_batch(X, y, is_split=True, **annotations)
        with self._settings():
            first = current_context().run
            variant = Variant({}, self._nodes_for(self._task(data)))
            return evaluate([variant], Dataset("", data), range(first, first + runs))[0]

    @property
    def best_params_(self) -> dict[str, Any]:
        """What the chain's optimizers chose."""
        chosen = [node.best_params_ for node in self.nodes_ if hasattr(node, "best_params_")]
        return {name: value for params in chosen for name, value in params.items()}
