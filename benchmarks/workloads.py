"""Realistic searches on data that scikit-learn bundles or generates.

Each is a pipeline with a grid, and can be written as a YAML chain on the same folds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import yaml
from sklearn import datasets
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._pprint import _changed_params

from flowopt.data import as_batch
from flowopt_nodes import CrossValidationSplitterNode

N_FOLDS = 5


@dataclass
class Workload:
    name: str
    load: Callable
    steps: dict
    grid: dict
    scoring: str

    @cached_property
    def data(self):
        """``X`` and ``y``."""
        return self.load()

    @property
    def estimator(self):
        return Pipeline(list(self.steps.items()))

    @cached_property
    def cv(self):
        """The folds that an optimizer node draws by default."""
        X, y = self.data
        batch = as_batch(X, y if is_classifier(self.estimator) else None)
        folds = CrossValidationSplitterNode(splits=N_FOLDS).split(batch, 0)
        return [(fold.train, fold.test) for fold in folds]

    def yaml(self, optimizer="Grid_Search", **optimization):
        """The text of a chain. The variable for ``svc__C`` is ``~~svc__C~~``."""
        nodes = {name: _plain(step) for name, step in self.steps.items()}
        for key in self.grid:
            step, _, parameter = key.partition("__")
            nodes[step]["parameters"][parameter] = f"~~{key}~~"
        ranges = {f"~~{key}~~": _plain(values) for key, values in self.grid.items()}
        parameters = {
            "optimization": {"ranges": ranges, **optimization},
            "validation_set": {"splits": N_FOLDS},
            "evaluation": {"metric": self.scoring},
            "nodes": list(nodes.values()),
        }
        return yaml.safe_dump([{"node": optimizer, "parameters": parameters}], sort_keys=False)

    def on(self, load):
        """The same search on other data."""
        return replace(self, load=load)


def _plain(value):
    if isinstance(value, BaseEstimator):
        parameters = {name: _plain(each) for name, each in _changed_params(value).items()}
        return {"node": type(value).__name__, "parameters": parameters}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def cancer():
    return datasets.load_breast_cancer(return_X_y=True)


def digits():
    return datasets.load_digits(return_X_y=True)


def diabetes():
    return datasets.load_diabetes(return_X_y=True)


def classes(n_samples, n_features):
    return lambda: datasets.make_classification(
        n_samples, n_features, n_informative=10, flip_y=0.05, random_state=0
    )


def friedman(n_samples, n_features=10):
    return lambda: datasets.make_friedman1(n_samples, n_features, noise=1.0, random_state=0)


def mixed_table():
    """Numbers with gaps, and categories."""
    X, y = classes(2000, 12)()
    table = pd.DataFrame(X).add_prefix("x")
    for name in ("x0", "x1", "x2"):
        table[name] = pd.qcut(table[name], 6, labels=list("abcdef")).astype(str)
    table.loc[::13, "x5"] = np.nan
    return table, y


def documents():
    """Four topics, each of which favours its own words of a Zipf vocabulary."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(5000)])
    odds = rng.lognormal(0, 0.4, (4, len(words))) / np.arange(1, len(words) + 1)
    y = rng.integers(4, size=1000)
    texts = [" ".join(rng.choice(words, 60, p=odds[topic] / odds[topic].sum())) for topic in y]
    return np.array(texts, dtype=object), y


SCALED = {"scale": StandardScaler()}
WORKLOADS = [
    Workload(
        "select + SVC",
        cancer,
        {**SCALED, "select": SelectKBest(), "svc": SVC()},
        {
            "select__k": [10, 20, 30],
            "svc__C": np.logspace(-1, 3, 5),
            "svc__gamma": np.logspace(-3, 0, 4),
        },
        "roc_auc",
    ),
    Workload(
        "SVR",
        friedman(600),
        {**SCALED, "svr": SVR()},
        {"svr__C": [0.3, 1, 3, 10], "svr__gamma": [0.01, 0.03, 0.1], "svr__epsilon": [0.1, 1]},
        "r2",
    ),
    Workload(
        "PCA + neighbours",
        digits,
        {**SCALED, "pca": PCA(), "knn": KNeighborsClassifier()},
        {
            "pca__n_components": [10, 20, 40],
            "knn__n_neighbors": [1, 3, 5, 7, 11, 15],
            "knn__weights": ["uniform", "distance"],
        },
        "accuracy",
    ),
    Workload(
        "random forest",
        cancer,
        {"forest": RandomForestClassifier(random_state=0)},
        {"forest__n_estimators": [25, 50, 100], "forest__max_depth": [4, 12, None]},
        "roc_auc",
    ),
    Workload(
        "gradient boosting",
        diabetes,
        {"boost": GradientBoostingRegressor(random_state=0)},
        {"boost__n_estimators": [25, 50, 75, 100], "boost__learning_rate": [0.05, 0.1]},
        "neg_mean_squared_error",
    ),
    Workload(
        "polynomial ridge",
        friedman(2000, 20),
        {"expand": PolynomialFeatures(), **SCALED, "ridge": Ridge()},
        {"expand__degree": [1, 2], "ridge__alpha": np.logspace(-3, 3, 13)},
        "r2",
    ),
    Workload(
        "shrinkage LDA",
        classes(1000, 200),
        {**SCALED, "lda": LinearDiscriminantAnalysis(solver="lsqr")},
        {"lda__shrinkage": np.linspace(0.05, 0.95, 19)},
        "roc_auc",
    ),
    Workload(
        "table + logistic",
        mixed_table,
        {
            "encode": ColumnTransformer(
                [("categories", OneHotEncoder(), ["x0", "x1", "x2"])], remainder=SimpleImputer()
            ),
            **SCALED,
            "logistic": LogisticRegression(),
        },
        {"logistic__C": np.logspace(-3, 2, 11), "logistic__class_weight": [None, "balanced"]},
        "neg_log_loss",
    ),
    Workload(
        "elastic net",
        diabetes,
        {**SCALED, "net": ElasticNet()},
        {"net__alpha": np.logspace(-2, 1, 10), "net__l1_ratio": [0.1, 0.5, 0.9, 1.0]},
        "neg_mean_absolute_error",
    ),
    Workload(
        "decision tree",
        cancer,
        {"tree": DecisionTreeClassifier(random_state=0)},
        {"tree__max_depth": [2, 3, 5, 8, 12, None], "tree__min_samples_leaf": [1, 3, 10, 20]},
        "balanced_accuracy",
    ),
    Workload(
        "text + naive Bayes",
        documents,
        {"terms": TfidfVectorizer(), "bayes": MultinomialNB()},
        {
            "terms__ngram_range": [(1, 1), (1, 2)],
            "terms__min_df": [1, 3],
            "bayes__alpha": [0.03, 0.3, 1],
        },
        "f1_macro",
    ),
]
