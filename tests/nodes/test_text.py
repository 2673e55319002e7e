"""Text vectorizers take tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flowopt import FeatureVector, InputError, NodeChain
from flowopt_nodes import CrossValidationSplitterNode as CV
from flowopt_nodes import GridSearchNode, OneHotEncodingNode

Y = np.arange(40) % 2
TEXTS = [f"{['win a prize', 'see you soon'][label]} number n{i}" for i, label in enumerate(Y)]
TABLE = pd.DataFrame(
    {
        "length": np.linspace(0, 1, 40),
        "body": TEXTS,
        "city": np.resize(["New York", "Oslo", "San Juan"], 40),
        "title": [f"note t{i % 30}" for i in range(40)],
    }
)
VECTORIZERS = [TfidfVectorizer(), CountVectorizer(), HashingVectorizer(n_features=64)]


@pytest.mark.parametrize("vectorizer", VECTORIZERS)
def test_a_table_of_one_column_is_its_list_of_texts(vectorizer):
    expected = vectorizer.fit_transform([*TEXTS[:-1], ""]).toarray()
    column = pd.Series([*TEXTS[:-1], None], name="body")
    for given in (
        column,
        column.to_frame(),
        column.to_frame().astype("category"),
        column.to_frame().to_numpy(),
    ):
        assert_allclose(NodeChain([vectorizer]).fit_transform(given).toarray(), expected)


@pytest.mark.parametrize("vectorizer", VECTORIZERS)
def test_other_columns_stay_beside_the_prose(vectorizer, tmp_path):
    parts = [vectorizer.fit_transform(TABLE[name]) for name in ("body", "title")]
    features = sparse.hstack([*parts, pd.get_dummies(TABLE.city), TABLE[["length"]]]).tocsr()
    expected = LogisticRegression().fit(features, Y).predict_proba(features)
    for nodes in (
        [make_pipeline(vectorizer, LogisticRegression())],
        [vectorizer, OneHotEncodingNode(), LogisticRegression()],
    ):
        NodeChain(nodes).fit(TABLE, Y).save(tmp_path / "model.flowopt")
        loaded = NodeChain.load(tmp_path / "model.flowopt")
        assert_allclose(loaded.predict_proba(TABLE.iloc[:, ::-1]), expected)
    blank = pd.DataFrame({"length": [0], "body": [np.nan], "city": ["Rome"], "title": [7]})
    assert loaded.predict(blank).shape == (1,)


@pytest.mark.parametrize("columns", [["body"], list(TABLE)])
def test_a_vectorizer_is_tuned_on_a_table(columns):
    search = GridSearchNode(
        [TfidfVectorizer(min_df="~~M~~"), LogisticRegression()],
        optimization={"ranges": {"~~M~~": [1, 2]}},
        validation_set={"splits": 2},
    )
    results = NodeChain([CV(2), search]).evaluate(TABLE[columns], Y)
    assert results["Balanced_accuracy"].tolist() == [1, 1]


def test_the_advice_on_a_missing_number_works():
    table = TABLE.assign(length=TABLE.length.mask(TABLE.index == 3))
    with pytest.raises(InputError, match=r"row 3 is missing.*SimpleImputer directly after"):
        NodeChain([TfidfVectorizer(), LogisticRegression()]).fit(table, Y)
    chain = NodeChain([TfidfVectorizer(), SimpleImputer(), LogisticRegression()])
    assert chain.fit(table, Y).score(table, Y) == 1


def test_tables_that_do_not_fit_are_named():
    with pytest.raises(InputError, match=r"needs a column of text.*before nodes such as One_Hot"):
        NodeChain([OneHotEncodingNode(), TfidfVectorizer()]).fit(TABLE)
    # In a plain frame the dates would be the times of the rows, and no feature.
    dated = TABLE.assign(sent=pd.date_range("2020-01-01", periods=40)[np.arange(40) * 17 % 40])
    with pytest.raises(InputError, match="'sent' holds dates"):
        NodeChain([TfidfVectorizer()]).fit(FeatureVector(dated))
    advised = NodeChain([{"node": "Date_Features"}, TfidfVectorizer()]).fit(dated)
    assert advised.nodes_[1].prose_ == ["body", "title"]
    with pytest.raises(InputError, match="'length'"):
        NodeChain([TfidfVectorizer()]).fit(TABLE).transform(TABLE.assign(length="long"))
