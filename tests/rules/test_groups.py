from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binom

from lpdecide import (
    Bayes,
    Budget,
    Custom,
    FScore,
    InfeasibleError,
    Minimax,
    MinimaxRegret,
    NeymanPearson,
    Precision,
    Selective,
    Wald,
    fit_rule,
)
from lpdecide.tasks.parity import PARITY_METRICS, Parity
from tests.rules.samples import generate_grouped_sample

SCORES, LABELS, GROUPS = generate_grouped_sample(600, 3, 0)
ERROR_RATE = Bayes("empirical")


def list_threshold_rates(scores, labels, groups):
    """For each group, the false and true positive rates of every threshold: (2, thresholds)."""
    rates = []
    for group in np.unique(groups):
        is_flagged = scores > np.append(-np.inf, np.unique(scores[groups == group]))[:, None]
        masks = [(groups == group) & (labels == label) for label in (0, 1)]
        rates.append(np.array([is_flagged[:, mask].mean(axis=1) for mask in masks]))
    return rates


def get_joint(labels, groups):
    return pd.crosstab(groups, labels, normalize=True).to_numpy()


def select_compared_rates(metric, rates, joint):
    """Return the rates (groups,) that `metric` compares, from `rates` (groups, 2)."""
    mix = joint / joint.sum(axis=1, keepdims=True)
    selection = [mix[g, 0] * rates[g][0] + mix[g, 1] * rates[g][1] for g in range(len(joint))]
    false_positives, true_positives = ([rate[k] for rate in rates] for k in (0, 1))
    compared = [[selection], [false_positives, true_positives], [true_positives], [false_positives]]
    return compared[PARITY_METRICS.index(metric)]


def solve_direct_lp(sample, build, metric=None, tolerance=0):
    """Optimise over all mixtures of each group's thresholds."""
    curves, joint = list_threshold_rates(*sample), get_joint(*sample[1:])
    mixtures = [cp.Variable(curve.shape[1], bounds=[0, 1]) for curve in curves]
    rates = cp.vstack([curve @ mixture for curve, mixture in zip(curves, mixtures, strict=True)])
    objective, constraints = build(rates[:, 0], rates[:, 1], joint[:, 0], joint[:, 1])
    for compared in select_compared_rates(metric, rates, joint) if metric else []:
        constraints += [cp.abs(a - b) <= tolerance for a, b in combinations(compared, 2)]
    constraints += [cp.sum(mixture) == 1 for mixture in mixtures]
    return cp.Problem(objective, constraints).solve(cp.HIGHS)


DIRECT_FORMS = {
    "Bayes": (ERROR_RATE, lambda fp, tp, n, p: (cp.Minimize(n @ fp + p @ (1 - tp)), [])),
    "Minimax": (Minimax(), lambda fp, tp, n, p: (cp.Minimize(cp.max(cp.hstack([fp, 1 - tp]))), [])),
    "NeymanPearson": (
        NeymanPearson({1: 0.15}),
        lambda fp, tp, n, p: (cp.Minimize(n @ fp / n.sum()), [tp >= 0.85]),
    ),
    "Budget": (
        Budget(1, 0.2),
        lambda fp, tp, n, p: (cp.Maximize(p @ tp / p.sum()), [n @ fp + p @ tp <= 0.2]),
    ),
    "Precision": (
        Precision(1, 0.6),
        lambda fp, tp, n, p: (
            cp.Maximize(p @ tp / p.sum()),
            [cp.multiply(0.4 * p, tp) >= cp.multiply(0.6 * n, fp)],
        ),
    ),
    "prior bounds": (
        Minimax(prior_bounds=(0, 1)),
        lambda fp, tp, n, p: (
            cp.Minimize(cp.max(cp.hstack([n @ fp / n.sum(), 1 - p @ tp / p.sum()]))),
            [],
        ),
    ),
    "Custom": (
        Custom(lambda c: cp.Problem(cp.Minimize(c[0, 1]), [cp.abs(c[1, 1] - 0.8) <= 0.05])),
        lambda fp, tp, n, p: (cp.Minimize(n @ fp / n.sum()), [cp.abs(tp - 0.8) <= 0.05]),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DIRECT_FORMS)
@pytest.mark.parametrize(
    ("metric", "tolerance"), [(None, 0), *product(PARITY_METRICS, [0, 0.04])], ids=str
)
def test_grouped_rule_equals_a_direct_lp(name, metric, tolerance):
    sample, (task, build) = generate_grouped_sample(150, 3, len(name), 1), DIRECT_FORMS[name]
    task = Parity(task, metric, tolerance) if metric else task
    rule = fit_rule(*sample[:2], task, groups=sample[2])
    assert rule.value == pytest.approx(solve_direct_lp(sample, build, metric, tolerance), abs=1e-7)
    evaluation = rule.evaluate(*sample)
    assert evaluation.confusion == pytest.approx(rule.confusion)
    assert not metric or evaluation.measures[f"{metric} difference"] <= tolerance + 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("metric", [None, "demographic_parity", "equalized_odds"])
def test_grouped_f_score_is_the_root_of_a_direct_lp(metric):
    task = Parity(FScore(1), metric, 0.02) if metric else FScore(1)
    level = fit_rule(SCORES, LABELS, task, groups=GROUPS).value

    def build(fp, tp, n, p):
        return cp.Maximize(2 * p @ tp - level * (p.sum() + p @ tp + n @ fp)), []

    assert solve_direct_lp((SCORES, LABELS, GROUPS), build, metric, 0.02) == pytest.approx(
        0, abs=1e-8
    )


@pytest.mark.parametrize("seed", range(4))
def test_equalized_odds_keeps_probabilities_monotone(seed):
    scores, labels, groups = generate_grouped_sample(600, 3, seed)
    rule = fit_rule(scores, labels, Parity(ERROR_RATE, "equalized_odds"), groups=groups)
    flagged = rule.probabilities(scores, groups)[:, 1]
    rates = pd.Series(flagged).groupby([labels, groups]).mean().unstack()
    assert np.ptp(rates.to_numpy(), axis=1) == pytest.approx([0, 0], abs=1e-8)
    for group in range(3):
        order = scores[groups == group].argsort()
        assert (np.diff(flagged[groups == group][order]) >= 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("metric", PARITY_METRICS)
@pytest.mark.parametrize(("row_count", "allowance"), [(120, 1e-12), (1500, 0.003)])
def test_deterministic_parity_is_close_to_the_best_pair_of_thresholds(metric, row_count, allowance):
    scores, labels, groups = sample = generate_grouped_sample(row_count, 2, 1)
    (first, second), joint = list_threshold_rates(*sample), get_joint(labels, groups)
    rates = first[:, :, None], second[:, None, :]
    errors = sum(n * fp + p * (1 - tp) for (n, p), (fp, tp) in zip(joint, rates, strict=True))
    gaps = np.max([abs(a - b) for a, b in select_compared_rates(metric, rates, joint)], axis=0)
    rule = fit_rule(scores, labels, Parity(ERROR_RATE, metric, 0.07), None, True, groups=groups)
    assert rule.deterministic
    assert rule.measures[f"{metric} difference"] <= 0.07 + 1e-12
    assert rule.value == pytest.approx(errors[gaps <= 0.07].min(), abs=allowance)


def test_deterministic_parity_does_not_return_a_constant_rule():
    task = Parity(Minimax(), "equalized_odds")
    with pytest.raises(InfeasibleError, match="ignores the scores"):
        fit_rule([1, 2, 2, 2, 1, 2], [0, 0, 1, 1, 0, 1], task, None, True, groups=list("aaaabb"))


@pytest.mark.slow
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("task", [Wald(0.1), Selective(0.1), NeymanPearson({0: 0.1})], ids=repr)
def test_limits_hold_in_each_group_as_if_fitted_alone(task, deterministic):
    rule = fit_rule(SCORES, LABELS, task, None, deterministic, groups=GROUPS)
    masks = [group == GROUPS for group in range(3)]
    values = [fit_rule(SCORES[m], LABELS[m], task, None, deterministic).value for m in masks]
    weights = [(m & (LABELS == 1) if isinstance(task, NeymanPearson) else m).sum() for m in masks]
    expected = max(values) if isinstance(task, Wald) else np.average(values, weights=weights)
    assert rule.value == pytest.approx(expected)


def test_regret_is_measured_against_rules_that_use_the_groups():
    rule = fit_rule(SCORES, LABELS, MinimaxRegret([[0.3, 0.7]]), groups=GROUPS)
    assert rule.value == pytest.approx(0, abs=1e-12)


def test_confidence_is_divided_among_the_groups():
    rule = fit_rule(SCORES, LABELS, NeymanPearson({1: 0.2}), 0.95, groups=GROUPS)
    for evaluation in rule.training_evaluation.groups.values():
        size = int(evaluation.sample_sizes[1])
        critical_count = np.count_nonzero(binom.cdf(np.arange(size), size, 0.2) <= 0.05 / 3) - 1
        assert evaluation.errors[1] == pytest.approx(critical_count / size)


def test_printed_rule_gives_each_groups_counts_and_intervals():
    names = np.array(["north", "south", "west"])[GROUPS]
    rule = fit_rule(SCORES, LABELS, NeymanPearson({1: 0.2}), 0.95, groups=names)
    count, group = ((GROUPS == 1) & (LABELS == 1)).sum(), rule.training_evaluation.groups["south"]
    lower, upper = group.intervals()[1]
    expected = f"south 1 {count} {group.errors[1]:.4g} {lower:.4g} to {upper:.4g} 0.2"
    assert expected in [" ".join(line.split()) for line in str(rule).splitlines()]


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, dict])
def test_several_group_columns_are_matched_by_name(make_frame):
    columns = {"sex": np.array(["f", "m"])[np.arange(600) % 2], "region": GROUPS}
    rule = fit_rule(SCORES, LABELS, ERROR_RATE, groups=make_frame(columns))
    combined = GROUPS + 3 * (np.arange(600) % 2)
    expected = fit_rule(SCORES, LABELS, ERROR_RATE, groups=combined).decide(SCORES, groups=combined)
    reordered = {"region": GROUPS.astype(str), "age": SCORES, "sex": columns["sex"]}
    assert rule.groups == tuple(product("fm", range(3)))
    assert (rule.decide(SCORES, groups=make_frame(reordered)) == expected).all()
    assert (rule.decide(SCORES, groups=list(zip(*columns.values(), strict=True))) == expected).all()
    assert rule.decide(SCORES[:1], groups=[("f", GROUPS[0])]) == expected[0]


def test_fit_rule_allows_a_group_with_one_class_under_a_mean():
    rule = fit_rule([1, 2, 3, 4], [0, 1, 0, 0], ERROR_RATE, groups=list("aabb"))
    assert rule.decide([2, 2], groups=["a", "b"]).tolist() == [1, 0]
    assert np.isnan(rule.training_evaluation.groups["b"].errors[1])


@pytest.mark.parametrize(
    ("task", "confidence", "message"),
    [
        (NeymanPearson({1: 0.1}), None, 'group "rare" has no samples of class 1'),
        (Minimax(), None, 'group "rare" has no samples of class 1'),
        (Parity(ERROR_RATE, "equalized_odds"), None, 'group "rare" has no samples of class 1'),
        (Precision(1, 0.5), None, 'in group "rare" is attained only by flagging nothing'),
        (NeymanPearson({0: 0.1}), 0.95, 'class 0 in group "rare" needs at least 36 .* has 5'),
        (Selective(0.3), 0.95, 'at least 1. samples in group "rare", and has 5'),
        (Parity(Wald(0.1), "demographic_parity"), 0.95, "does not apply to Parity"),
    ],
)
def test_a_group_that_cannot_support_its_constraint_is_named(task, confidence, message):
    groups = np.full(600, "main")
    groups[np.flatnonzero(LABELS == 0)[:5]] = "rare"
    with pytest.raises(ValueError, match=message):
        fit_rule(SCORES, LABELS, task, confidence, groups=groups)


def test_infeasible_limits_are_reported_by_class():
    with pytest.raises(InfeasibleError, match="in group 2") as caught:
        fit_rule(SCORES, LABELS, NeymanPearson({0: 0.01, 1: 0.01}), groups=GROUPS)
    rule = fit_rule(SCORES, LABELS, NeymanPearson(caught.value.nearest), groups=GROUPS)
    assert rule.limits == caught.value.nearest


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, "Parity compares groups"),
        (["a", None] * 300, "groups is None in row 1"),
        (pd.DataFrame({"a": GROUPS, "b": [1.0, np.nan] * 300}), "groups is NaN in row 1"),
        (GROUPS[:-1], "groups has 599 rows, but scores has 600"),
        ("sex", "Give a column"),
        (np.empty((600, 0)), "no columns"),
    ],
)
def test_fit_rule_rejects_invalid_groups(groups, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_rule(SCORES, LABELS, Parity(ERROR_RATE, "demographic_parity"), groups=groups)


def test_fit_rule_rejects_a_column_of_identifiers():
    with pytest.raises(ValueError, match="the limit is 1,000"):
        fit_rule(np.arange(1002), np.arange(1002) % 2, ERROR_RATE, groups=np.arange(1002))


def test_decide_rejects_absent_unknown_and_unexpected_groups():
    rule = fit_rule(SCORES, LABELS, ERROR_RATE, groups=GROUPS)
    with pytest.raises(ValueError, match="Pass groups="):
        rule.decide(SCORES)
    with pytest.raises(ValueError, match="7 in row 1, a group that was not seen in fitting"):
        rule.decide([0.1, 0.2], groups=[0, 7])
    with pytest.raises(ValueError, match="fitted without"):
        fit_rule(SCORES, LABELS, ERROR_RATE).decide(SCORES, groups=GROUPS)


def test_rate_parity_follows_the_class_that_the_score_indicates():
    task, names = Parity(ERROR_RATE, "true_positive_rate_parity"), np.array(["legit", "fraud"])
    expected = fit_rule(SCORES, LABELS, task, groups=GROUPS).value
    assert fit_rule(SCORES, names[LABELS], task, groups=GROUPS).value == pytest.approx(expected)
    probabilities = np.exp(np.c_[SCORES, -SCORES] - 10)
    with pytest.raises(ValueError, match="Pass positive="):
        fit_rule(probabilities, names[LABELS], task, groups=GROUPS)
    task = Parity(ERROR_RATE, "true_positive_rate_parity", positive="fraud")
    assert fit_rule(probabilities, names[LABELS], task, groups=GROUPS).value == pytest.approx(
        expected
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "group_count"), [("equalized_odds", 10), ("demographic_parity", 40)]
)
def test_parity_holds_with_many_groups(metric, group_count):
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(2, size=5000), rng.integers(group_count, size=5000)
    scores = rng.normal(size=5000) + 2 * labels + groups / group_count
    task = Parity(NeymanPearson({0: 0.05}), metric, tolerance=0.02)
    flagged = fit_rule(scores, labels, task, groups=groups).probabilities(scores, groups=groups)[
        :, 1
    ]
    masks = [labels == 0, labels == 1] if metric == "equalized_odds" else [labels >= 0]
    for mask in masks:
        rates = [flagged[mask & (groups == group)].mean() for group in range(group_count)]
        assert np.ptp(rates) <= 0.02 + 1e-12
