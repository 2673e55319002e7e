"""Private parts of scikit-learn's text vectorizers."""

from typing import Any

from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

try:
    from sklearn.utils._sparse import _align_api_if_sparse as as_sparse_output
except ImportError:  # before scikit-learn 1.9 the output is always a sparse matrix
    as_sparse_output = csr_matrix

__all__ = ["as_sparse_output", "check_vectorizer"]


def check_vectorizer(vectorizer: Any) -> None:
    """Raise and warn as ``fit`` does for parameters that do not go together."""
    vectorizer._validate_ngram_range()
    vectorizer._warn_for_unused_params()
    if isinstance(vectorizer, TfidfVectorizer):
        vectorizer._check_params()
