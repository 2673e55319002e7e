"""Twenty more searches of the kinds in public code, written after the families were.

``public_searches.py --further`` times them. They use the data of ../shared/searches/searches.py.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.stats import loguniform, randint, uniform
from searches import Search, credit_table, diabetes, digits, friedman, german, messages, pima
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor


def named(X, y):
    """A DataFrame, and classes that are words."""
    return pd.DataFrame(X).add_prefix("c"), pd.Series(np.array(["no", "yes"])[y])


def with_gaps(X, y):
    X, random = X.copy(), np.random.RandomState(0)
    for column in X.select_dtypes("number").columns[:4]:
        X[column] = X[column].mask(random.rand(len(X)) < 0.1)
    return X, y


def on_table(model):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    words = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (words, make_column_selector(dtype_exclude="number")),
    )
    return Pipeline([("columns", columns), ("m", model)])


def search(estimator, data, scoring=None, cv=3, n_iter=None, **space):
    return Search(estimator, space, n_iter, cv, scoring, data)


SEARCHES = {
    "forest_balanced": search(
        ensemble.RandomForestClassifier(class_weight="balanced", random_state=0),
        lambda: named(*pima()),
        "roc_auc",
        n_estimators=[8, 16],
        max_depth=[4, 8, None],
        min_samples_leaf=[1, 4],
        bootstrap=[True, False],
    ),
    "forest_table": search(
        on_table(ensemble.RandomForestClassifier(random_state=0)),
        lambda: with_gaps(*credit_table()),
        "f1",
        n_iter=10,
        m__n_estimators=randint(8, 25),
        m__max_depth=randint(3, 15),
        m__min_samples_split=randint(2, 11),
        m__class_weight=[None, "balanced_subsample"],
    ),
    "forest_out_of_bag": search(
        ensemble.RandomForestRegressor(oob_score=True, random_state=0),
        lambda: friedman(600),
        "neg_mean_absolute_error",
        n_estimators=[10, 20],
        max_features=[2, 4, 0.8],
        max_depth=[5, None],
    ),
    "extra_trees": search(
        ensemble.ExtraTreesClassifier(random_state=0),
        pima,
        "neg_log_loss",
        n_estimators=[10, 20],
        max_depth=[5, None],
        criterion=["gini", "entropy"],
        min_samples_split=[2, 5],
    ),
    "tree_gaps": search(
        DecisionTreeClassifier(random_state=0),
        lambda: with_gaps(*named(*german())),
        "f1_weighted",
        cv=5,
        criterion=["gini", "entropy"],
        max_depth=[3, 5, 10, None],
        min_samples_leaf=[1, 5],
        max_leaf_nodes=[None, 20],
    ),
    "boosting_regression": search(
        ensemble.GradientBoostingRegressor(random_state=0),
        diabetes,
        "neg_root_mean_squared_error",
        n_estimators=[15, 30],
        learning_rate=[0.05, 0.1],
        max_depth=[3, 5],
        subsample=[0.8, 1.0],
    ),
    "adaboost": search(
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(), random_state=0),
        lambda: named(*pima()),
        n_estimators=[10, 20],
        learning_rate=[0.1, 1],
        estimator__max_depth=[1, 2],
    ),
    "xgb_ten_classes": search(
        XGBClassifier(n_jobs=1, random_state=0),
        lambda: digits(400),
        max_depth=[3, 5],
        learning_rate=[0.1, 0.3],
        n_estimators=[5, 10],
        gamma=[0, 0.1],
    ),
    "xgb_random_regression": search(
        XGBRegressor(n_jobs=1, random_state=1),
        lambda: with_gaps(*diabetes()),
        n_iter=10,
        max_depth=randint(3, 8),
        learning_rate=uniform(0.01, 0.3),
        n_estimators=randint(20, 60),
        subsample=uniform(0.6, 0.4),
        reg_alpha=[0, 1],
    ),
    "xgb_one_size": search(
        XGBClassifier(n_jobs=1, n_estimators=30, scale_pos_weight=2, random_state=0),
        german,
        "roc_auc",
        max_depth=[3, 5],
        min_child_weight=[1, 5],
        subsample=[0.8, 1],
        colsample_bytree=[0.8, 1],
    ),
    "lightgbm_regression": search(
        LGBMRegressor(n_jobs=1, verbose=-1, random_state=0),
        lambda: with_gaps(*diabetes()),
        "neg_mean_squared_error",
        num_leaves=[15, 31],
        learning_rate=[0.05, 0.1],
        n_estimators=[30, 60],
        reg_lambda=[0, 1],
    ),
    "svr": search(
        make_pipeline(StandardScaler(), SVR()),
        lambda: friedman(600),
        "neg_mean_squared_error",
        cv=5,
        svr__C=[0.1, 1, 10],
        svr__epsilon=[0.01, 0.1],
        svr__gamma=["scale", "auto", 0.01],
    ),
    "svc_pca": search(
        make_pipeline(PCA(whiten=True, random_state=0), SVC(class_weight="balanced")),
        lambda: digits(500),
        cv=5,
        svc__C=[1, 10, 100],
        svc__gamma=[0.001, 0.01, 0.1],
        pca__n_components=[10, 20],
    ),
    "svc_random": search(
        SVC(),
        lambda: named(*german()),
        "f1_macro",
        cv=5,
        n_iter=12,
        C=loguniform(0.1, 100),
        gamma=loguniform(1e-3, 1),
        class_weight=[None, "balanced"],
    ),
    "svc_text": search(
        make_pipeline(TfidfVectorizer(), SVC()),
        lambda: messages(400),
        svc__C=[1, 10],
        svc__kernel=["linear", "rbf"],
        svc__gamma=["scale", 0.1],
    ),
    "logistic_table": search(
        on_table(LogisticRegression(max_iter=1000, random_state=0)),
        lambda: with_gaps(*credit_table()),
        "roc_auc",
        m__C=[0.01, 0.1, 1, 10],
        m__penalty=["l1", "l2"],
        m__solver=["liblinear", "lbfgs"],
    ),
    "logistic_ten_classes": search(
        LogisticRegression(max_iter=500, class_weight="balanced"),
        lambda: digits(800),
        "f1_macro",
        cv=5,
        C=np.logspace(-3, 2, 10),
    ),
    "elastic_net": search(
        ElasticNet(),
        diabetes,
        "neg_mean_squared_error",
        cv=5,
        alpha=np.logspace(-3, 1, 8),
        l1_ratio=[0.1, 0.5, 0.9],
    ),
    "neighbours": search(
        KNeighborsClassifier(),
        lambda: named(*pima()),
        cv=5,
        n_neighbors=[3, 5, 7, 9, 11],
        weights=["uniform", "distance"],
        metric=["euclidean", "manhattan", "minkowski"],
    ),
    "neural_network": search(
        MLPClassifier(max_iter=20, random_state=0),
        pima,
        hidden_layer_sizes=[(20,), (20, 10)],
        alpha=[1e-4, 0.05],
        solver=["sgd", "adam"],
        learning_rate=["constant", "adaptive"],
    ),
}
