import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import rulec
from rulec.estimators import RuleTreeClassifier, RuleTreeRegressor


def sample(rows=1500, seed=0):
    """Effects that add, with blanks, labels, a flag and an input that does nothing."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "debt": random.uniform(0, 10, rows).round(2),
            "home": random.choice(["own", "rent", "other"], rows),
            "flag": random.random(rows) < 0.3,
            "idle": random.normal(size=rows).round(3),
        }
    )
    X.loc[random.random(rows) < 0.15, "debt"] = np.nan
    truth = -1.0 * (X.age > 40) + 1.2 * (X.debt > 6) + 2 * X.debt.isna() + 0.9 * (X.home == "rent")
    truth = (truth + 0.8 * X.flag - 1.5).to_numpy()
    X["years"] = random.uniform(0.5, 3, rows).round(2)
    X["amount"] = truth + random.normal(0, 0.3, rows)
    X["claims"] = random.poisson(X.years * np.exp(truth))
    X["status"] = np.where(random.random(rows) < 1 / (1 + np.exp(-truth)), "bad", "good")
    return X, truth


DATA, TRUTH = sample(seed=3)
INPUTS = ["age", "debt", "home", "flag", "idle"]
JOBS = {
    "sum": ("amount", {"form": "sum"}),
    "tariff": ("claims", {"form": "sum", "exposure": "years"}),
    "classes": ("status", {"form": "sum", "event": "bad"}),
    "scorecard": ("status", {"form": "scorecard", "event": "bad"}),
}


def learn(job, data=DATA, **options):
    target, own = JOBS[job]
    return rulec.learn(data, target, **{"inputs": INPUTS, "max_splits": 12, **own, **options})


def sums(job, spec, data=DATA):
    found = rulec.predict(spec, data)
    if isinstance(found, dict):
        return np.log(found["p_bad"] / (1 - found["p_bad"]))
    return np.log(found) if job == "tariff" else found


@pytest.mark.parametrize("job", JOBS)
def test_it_finds_effects_that_add_and_proves_them(job):
    spec = learn(job, monotone="debt,age:decreasing", max_splits=5)  # as many as the truth has
    assert np.abs(sums(job, spec) - TRUTH).mean() < (0.03 if job == "sum" else 0.25)
    assert len(spec.claims) == 2 and "idle" not in str(spec)
    assert rulec.parse(str(spec)) == spec == pickle.loads(pickle.dumps(spec))
    assert rulec.format_text(str(spec)) == str(spec)
    assert not rulec.check(rulec.parse(str(spec))).findings


@pytest.mark.parametrize("seed", range(12))
def test_overgrown_files_pass_strictly_and_count_their_own_rows(seed):
    job, (data, _) = list(JOBS)[seed % 4], sample(120, seed)
    data["idle"] = [f"l{int(abs(each) * 9)}" for each in data.idle]
    unseen = ["larger", "else", "error"][seed % 3]
    spec = learn(job, data, prune="none", min_leaf=2, monotone="age", unseen=unseen)
    assert not rulec.check(rulec.parse(str(spec))).findings
    pairs = zip(rulec.rules(spec), rulec.rules(spec, data), strict=True)
    counts = [(told.rows, seen.rows) for told, seen in pairs if told.rows]
    assert counts and all(told == seen for told, seen in counts)


def test_without_noise_the_cuts_and_values_are_exact():
    x, z = np.arange(400) % 37, np.arange(400) % 11
    data = {"x": x, "z": z, "y": 5.0 * (x > 22) + 3.25 * ((z > 3) & (x > 22)) + 7 * (z > 8)}
    spec = rulec.learn(data, "y", form="sum", max_splits=16)
    assert rulec.predict(spec, data) == pytest.approx(data["y"], abs=1e-3)


def test_a_tariff_is_close_to_the_glm_on_its_bands():
    spec = learn("tariff", max_splits=5)
    steps = rulec.predict(spec, DATA, steps=True)
    bands = pd.get_dummies(pd.DataFrame(steps).drop(columns="claims").astype(str))
    glm = PoissonRegressor(alpha=1e-8, max_iter=500)
    glm.fit(bands, DATA.claims / DATA.years, DATA.years)
    assert steps["claims"] == pytest.approx(glm.predict(bands), rel=0.05)
    assert steps["claims"] @ DATA.years == pytest.approx(DATA.claims.sum(), rel=0.002)


def test_a_scorecard_keeps_its_scale():
    spec = learn("scorecard", points=500, odds=10, double_every=40)
    found = rulec.predict(spec, DATA)
    odds = (1 - found["p_bad"]) / found["p_bad"]
    assert odds == pytest.approx(10 * 2 ** ((found["score"] - 500) / 40), rel=1e-4)
    assert ((found["status"] == "bad") == (found["p_bad"] > 0.5)).all()
    assert rulec.predict_proba(spec, DATA)[:, 0] == pytest.approx(found["p_bad"])
    row = {"age": 20, "debt": None, "home": "own", "flag": False, "idle": 0}
    assert "debt_points" in rulec.explain(spec, row).reasons[0]
    assert "else" not in [
        reason[3] for reason in rulec.explain(spec, row | {"flag": True, "debt": 9}).reasons
    ]


@pytest.mark.parametrize("job", JOBS)
def test_refit_estimates_all_leaves_together(job):
    spec, (new, _) = learn(job, monotone="age:decreasing"), sample(seed=1)
    assert sums(job, rulec.refit(spec, DATA)) == pytest.approx(sums(job, spec), abs=0.08)
    new["home"] = new.home.map({"own": "rent", "rent": "own", "other": "own"})
    new["age"] = 97 - new.age  # against the claim, which must still hold
    refitted = rulec.refit(spec, new)
    moved = pd.Series(sums(job, refitted, new)).groupby(new.home).mean()
    assert moved["rent"] < moved["own"]
    assert rulec.check(refitted).ok


@pytest.mark.parametrize("form", ["sum", "scorecard"])
def test_refit_does_not_keep_a_constant_class_that_the_new_data_contradicts(form):
    rare = DATA.assign(status=DATA.status.where(np.arange(len(DATA)) % 8 == 0, "good"))
    spec = rulec.learn(rare, "status", form=form, event="bad", inputs=INPUTS, max_splits=3)
    assert set(rulec.predict(rulec.refit(spec, rare), rare)["status"]) == {"good"}
    with pytest.raises(rulec.OptionError, match="status is always good in the spec"):
        rulec.refit(spec, DATA)


def test_weights_count_whatever_their_scale():
    weights = np.where(DATA.status == "good", 4.0, 1.0)
    one, other = (learn("scorecard", weights=weights * scale) for scale in (1, 1000))
    assert sums("scorecard", one) == pytest.approx(sums("scorecard", other))
    assert np.mean(TRUTH - sums("scorecard", one)) == pytest.approx(np.log(4), abs=0.25)


def test_any_number_of_threads_gives_the_same_file(monkeypatch):
    texts = set()
    for threads in "14":
        monkeypatch.setenv("RULEC_THREADS", threads)
        texts.add(str(learn("classes", max_splits=None)))
    assert len(texts) == 1 and "Cross-validated Brier score" in texts.pop()


@pytest.mark.parametrize("job", JOBS)
def test_with_no_splits_it_is_a_constant(job):
    spec = learn(job, max_splits=0)
    assert np.ptp(sums(job, spec)) == 0
    assert not rulec.check(rulec.parse(str(spec))).findings


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("home", {"form": "sum"}, "--event"),
        ("amount", {"form": "sum", "loss": "absolute"}, "squared or poisson"),
        ("claims", {"form": "scorecard", "exposure": "years"}, "two classes"),
        ("status", {"odds": 3}, "--form scorecard"),
        ("status", {"form": "sum", "max_leaves": 3}, "max_splits"),
    ],
)
def test_what_a_form_cannot_do_is_refused(target, options, words):
    with pytest.raises(rulec.OptionError, match=words):
        rulec.learn(DATA, target, inputs="age", **options)


def test_compare_shows_that_a_sum_needs_fewer_splits():
    errors = rulec.compare(DATA, "amount", inputs=INPUTS, folds=3, max_splits=6).errors
    assert errors["sum"][0] == pytest.approx(errors["tree"][0])
    assert errors["sum"][6] == pytest.approx(0.3, rel=0.1)
    assert errors["tree"][6] > 0.5


def test_the_estimators_learn_as_learn_does():
    X = DATA[INPUTS]
    regressor = RuleTreeRegressor(form="sum", max_splits=12).fit(X, DATA.amount)
    assert regressor.predict(X) == pytest.approx(sums("sum", learn("sum")))
    for y in (DATA.status, DATA.status == "bad", np.where(DATA.status == "bad", 7, 2)):
        card = RuleTreeClassifier(form="scorecard").fit(X, y)
        assert (card.classes_[card.predict_proba(X).argmax(axis=1)] == card.predict(X)).all()
        assert card.score(X, y) > 0.72


@pytest.mark.parametrize("form", ["tree", "sum", "scorecard"])
def test_distil_follows_a_spec_and_says_how_closely(form):
    teacher = learn("classes")
    spec = rulec.distil(teacher, DATA, form=form, max_splits=20)
    answers = rulec.predict(spec, DATA, steps=True)["status"]
    assert np.mean(answers == rulec.predict(teacher, DATA)["status"]) > 0.95
    assert "# Fidelity on 300 held-out rows" in str(spec)
    assert not rulec.check(rulec.parse(str(spec))).findings


def test_distil_learns_the_chances_of_a_class_that_is_never_the_answer():
    model = LogisticRegression().fit(DATA[["age"]], DATA.claims > 3)
    spec = rulec.distil(model, DATA, form="scorecard")
    assert not model.predict(DATA[["age"]]).any()
    expected = model.predict_proba(DATA[["age"]])
    assert np.abs(rulec.predict_proba(spec, DATA) - expected).mean() < 0.01


def test_monotone_never_speaks_of_another_class_than_the_file_does():
    X, options = DATA[INPUTS], {"form": "scorecard", "monotone": {"age": -1}}
    with pytest.raises(rulec.OptionError, match="chance of bad or of good"):
        rulec.learn(X, DATA.status, **options)
    card = RuleTreeClassifier(event="bad", **options).fit(X, DATA.status)
    assert "monotone score increasing in age" in str(card.spec_)
    young, old = (card.predict_proba(X.assign(age=age))[:, 0] for age in (20, 70))
    assert (young > old).all()


@pytest.mark.parametrize("y", [DATA.status == "bad", np.where(DATA.status == "bad", 7, 2)])
def test_the_classifier_takes_either_class_as_its_event(y):
    X = DATA[INPUTS]
    one, other = (
        RuleTreeClassifier(form="sum", max_splits=3, event=event).fit(X, y).predict_proba(X)
        for event in np.unique(y)
    )
    assert one == pytest.approx(other, abs=0.01)
    with pytest.raises(rulec.OptionError, match="sum or a scorecard"):
        RuleTreeClassifier(event=y[0]).fit(X, y)


def test_compare_shows_four_digits_even_of_a_round_error():
    data = pd.DataFrame({"x": range(40), "y": [-2.0, 2.0] * 20, "fold": [0] * 20 + [1] * 20})
    text = rulec.compare(data, "y", fold_column="fold", max_splits=0).text
    assert text.split()[-2:] == ["2.000", "2.000"]


@pytest.mark.parametrize("form", ["tree", "scorecard"])
@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (2, 7)])
def test_distil_keeps_numbered_classes_as_classes(form, classes):
    y = np.where(DATA.status == "bad", *classes)
    teacher = rulec.learn(DATA[INPUTS], y, form=form, task="classification", max_splits=4)
    spec = rulec.distil(teacher, DATA, max_splits=2)
    assert set(rulec.predict(spec, DATA)) <= set(classes)
    assert "% agree" in str(spec)


def test_distil_imitates_a_tariff_with_a_tariff():
    teacher = learn("tariff")
    spec = rulec.distil(teacher, DATA, form="sum", max_splits=12)
    assert "_factor" in str(spec)
    assert np.abs(rulec.predict(spec, DATA) / rulec.predict(teacher, DATA) - 1).mean() < 0.01


def test_distil_takes_the_event_only_for_the_output_that_has_it():
    grade = "output grade =\n    if p_bad > 0.3 -> refer\n    else -> accept\n"
    spec = rulec.distil(rulec.parse(str(learn("scorecard")) + grade), DATA, max_splits=2)
    assert set(rulec.predict(spec, DATA)) == {"accept", "refer"}


@pytest.mark.parametrize("classes", [(1, 0), (0, 1), (7, 2)])
def test_a_numbered_class_that_is_never_the_answer_keeps_its_chance(classes):
    X, y = DATA[["age"]], np.where(DATA.claims > 3, *classes)
    card = RuleTreeClassifier(form="scorecard").fit(X, y)
    assert set(card.predict(X)) == {classes[1]}
    shares = [np.mean(y == each) for each in card.classes_]
    assert card.predict_proba(X).mean(axis=0) == pytest.approx(shares, abs=0.005)
    spec = rulec.parse(str(card.spec_))
    assert rulec.predict_proba(spec, X) == pytest.approx(card.predict_proba(X))
    assert rulec.evaluate(spec, X, y).measures["auc"] > 0.55
    assert not rulec.check(spec).findings
    copy = rulec.distil(spec, X, form="sum")
    assert rulec.predict_proba(copy, X).mean(axis=0) == pytest.approx(shares, abs=0.01)
