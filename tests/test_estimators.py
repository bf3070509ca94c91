import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rulec.estimators import RuleTreeClassifier, RuleTreeRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [RuleTreeRegressor, RuleTreeClassifier])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 40
    assert [(it["check_name"], it["exception"]) for it in results if it["status"] == "failed"] == []


def test_search_on_a_frame_with_strings_and_blanks(examples):
    X = pd.read_csv(examples / "penguins.csv").sample(frac=1, random_state=0)
    y = X.pop("species")
    search = GridSearchCV(RuleTreeClassifier(), {"max_depth": [1, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {"max_depth": 4}
    assert search.best_score_ > 0.9
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    assert model.spec_.outputs[0].name == "species"
    assert model.score(X.assign(island="Atlantis", year=np.nan), y) > 0.9


def test_in_a_pipeline():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = make_pipeline(StandardScaler(), RuleTreeRegressor(prune="cv", min_leaf=5))
    assert model.fit(X, X[:, 1]).score(X, X[:, 1]) > 0.9
    assert model[-1].feature_importances_.argmax() == 1


@pytest.mark.parametrize("labels", [["NA", "None"], ["10", "9"], ["true", "false"], [-1, 7]])
def test_classes_come_back_as_they_were_given(labels):
    X = np.array([[0.0], [1.0]])
    model = RuleTreeClassifier().fit(X, labels)
    assert model.predict(X).tolist() == labels
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == labels
