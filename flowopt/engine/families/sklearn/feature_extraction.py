"""Vectorizers: each document is split into terms once, for all folds, limits and weightings.

Only the terms of a fold's training documents become its features, so nothing leaks.
"""

import re
from collections import Counter, defaultdict
from itertools import count
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from ...._compat.text import as_sparse_output, check_vectorizer
from .. import StepAside, Training, settings
from . import ScikitLearnFamily, require_plain_output

_WEIGHTING = ("norm", "use_idf", "smooth_idf", "sublinear_tf")
_LIMITS = ("min_df", "max_df", "max_features", "binary", "dtype")
#: These may be a user's function, which need not treat each document alone.
_HOOKS = ("analyzer", "tokenizer", "strip_accents")
_READING = ("encoding", "decode_error", "lowercase", "stop_words", "token_pattern", "ngram_range")


class VectorizerFamily(ScikitLearnFamily):
    classes = (CountVectorizer, TfidfVectorizer)
    parameters = (*_READING, *_HOOKS, *_LIMITS, *_WEIGHTING)

    def fit(self, vectorizer: Any, data: Training) -> "_Vectorizer":
        require_plain_output(vectorizer, data)
        hooks = (getattr(vectorizer, name) for name in _HOOKS)
        if any(callable(hook) and not _is_text_method(hook) for hook in hooks):
            raise StepAside("a function that reads the documents")
        check_vectorizer(vectorizer)
        return _Vectorizer(vectorizer, data)


def _is_text_method(function: Any) -> bool:
    """Such as ``str.split`` or a pattern's ``findall``, whose result depends on the text alone."""
    owner = getattr(function, "__self__", None)
    return getattr(function, "__objclass__", None) is str or type(owner) is re.Pattern


class _Corpus:
    """The terms of the documents met so far, numbered as they came."""

    def __init__(self, vectorizer: Any) -> None:
        #: A key for what holds these numbers: the cache may replace this corpus by another.
        self.identity = object()
        self._analyze = vectorizer.build_analyzer()
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        #: For each document, a row of term numbers and a row of counts.
        self._documents: dict[str, np.ndarray] = {}
        self._ranks = np.empty(0, dtype=np.intp)
        #: What it took to read all these documents.
        self.seconds = 0.0

    def __len__(self) -> int:
        return len(self._documents)

    def counts(self, documents: Any) -> csr_array:
        """A row per document, with its terms in the order of their first use."""
        known = self._documents
        rows = [known[each] if each in known else self._read(each) for each in documents]
        numbers, counts = np.concatenate(rows, axis=1)
        starts = np.cumsum([0, *(row.shape[1] for row in rows)], dtype=np.int32)
        return csr_array((counts, numbers, starts), shape=(len(rows), len(self._numbers)))

    def _read(self, document: str) -> np.ndarray:
        counts = Counter(self._analyze(document))
        rows = [list(map(self._numbers.__getitem__, counts)), list(counts.values())]
        self._documents[document] = np.array(rows, dtype=np.int32)
        return self._documents[document]

    def alphabetical(self, numbers: np.ndarray) -> np.ndarray:
        """The positions that sort these terms."""
        if len(self._ranks) <= numbers.max():
            terms = list(self._numbers)
            self._ranks = np.argsort(sorted(range(len(terms)), key=terms.__getitem__))
        return self._ranks[numbers].argsort()


class _Vectorizer:
    def __init__(self, vectorizer: Any, data: Training) -> None:
        self._vectorizer, self._data = vectorizer, data
        self._key = settings(vectorizer, *_WEIGHTING, *_LIMITS)
        self._corpus = data.any_fold().memo(self._key, lambda: _Corpus(vectorizer))
        terms, counts = data.memo(self._corpus.identity, self._training_counts)
        counts = self._as_asked(counts)
        kept = self._within_limits(counts)
        self._terms = terms[kept]
        self.training_output = as_sparse_output(counts[:, kept])
        self._weighting = None
        if type(vectorizer) is TfidfVectorizer:
            weighting = TfidfTransformer(**{name: vars(vectorizer)[name] for name in _WEIGHTING})
            self._weighting = weighting.fit(self.training_output)
            self.training_output = weighting.transform(self.training_output, copy=False)

    def _counts(self, documents: Any) -> csr_array:
        corpus, size = self._corpus, len(self._corpus)
        counts, seconds = self._data.measure(lambda: corpus.counts(documents))
        if len(corpus) > size:
            corpus.seconds += seconds
            self._data.any_fold().keep(self._key, corpus)
        # Alone, the candidate would have read every one of its documents.
        self._data.charge(corpus.seconds * counts.shape[0] / len(corpus))
        return counts

    def _training_counts(self) -> tuple[np.ndarray, csr_array]:
        """The training terms in alphabetical order, and their counts."""
        counts = self._counts(self._data.X)
        first_use = np.full(counts.shape[1], counts.nnz)
        np.minimum.at(first_use, counts.indices, np.arange(counts.nnz))
        terms = counts.indices[np.sort(first_use[first_use < counts.nnz])]
        order = self._corpus.alphabetical(terms)
        # Sums over a row are rounded by the order of its entries: that of the terms' first use.
        return terms[order], counts[:, terms].sorted_indices()[:, order]

    def _as_asked(self, counts: csr_array) -> csr_array:
        vectorizer = self._vectorizer
        values = np.ones_like(counts.data) if vectorizer.binary else counts.data
        parts = (values.astype(vectorizer.dtype), counts.indices, counts.indptr)
        return csr_array(parts, shape=counts.shape)

    def _within_limits(self, counts: csr_array) -> np.ndarray:
        vectorizer = self._vectorizer
        low, high = (
            limit if isinstance(limit, int | np.integer) else limit * counts.shape[0]
            for limit in (vectorizer.min_df, vectorizer.max_df)
        )
        n_documents = np.bincount(counts.indices, minlength=counts.shape[1])
        kept = np.flatnonzero((low <= n_documents) & (n_documents <= high))
        if not len(kept):
            raise StepAside("no term is within the limits")
        if len(kept) > (vectorizer.max_features or np.inf):
            kept = np.sort(kept[(-counts.sum(axis=0)[kept]).argsort()[: vectorizer.max_features]])
        return kept

    def transform(self, X: Any) -> Any:
        counts = self._as_asked(self._data.about(X, self._corpus.identity, lambda: self._counts(X)))
        counts = as_sparse_output(counts[:, self._terms].sorted_indices())
        return counts if self._weighting is None else self._weighting.transform(counts, copy=False)
