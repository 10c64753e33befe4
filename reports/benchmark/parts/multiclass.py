"""Rules for three or more classes: time, and errors on new rows. Also the estimator's overhead."""

from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV

from lpdecide import Bayes, Minimax, NeymanPearson, Wald
from lpdecide.rules import fit_rule
from lpdecide.sklearn import DecisionClassifier
from lpdecide.tasks.parity import Parity
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_least,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times
from verification.gaussian_scores import (
    compute_offset_errors,
    compute_rule_errors,
    fit_offsets,
    generate_grouped_scores,
    generate_scores,
)

TITLE = "Rules for many classes"
ORDER = 65
PACKAGES = ("scikit-learn",)

SEPARATION = 3.5
LIMITS = dict.fromkeys(range(5), 0.05)
PARITY = Parity(Bayes("empirical"), "true_positive_rate_parity", tolerance=0.05)


def measure_generalisation(class_count, seed_count):
    """Fit on 100 rows of each class, and count errors on 300 new ones."""
    new = generate_scores(class_count, SEPARATION, 300, seed_count)
    runs = []
    for seed in range(seed_count):
        sample = generate_scores(class_count, SEPARATION, 100, seed)
        rules = [fit_rule(*sample, task) for task in (NeymanPearson(LIMITS), Bayes("empirical"))]
        offsets = [fit_offsets(*sample, LIMITS), np.zeros(class_count)]
        runs.append(
            [compute_rule_errors(rule, *new) for rule in rules]
            + [compute_offset_errors(vector, *new) for vector in offsets]
        )
    limited, bayes, baseline, argmax = np.mean(runs, axis=0)
    return {
        "kind": "generalisation",
        "classes": class_count,
        "limited_error": limited[:5].mean(),
        "baseline_limited_error": baseline[:5].mean(),
        "objective": limited[5:].mean(),
        "baseline_objective": baseline[5:].mean(),
        "bayes_error": bayes.mean(),
        "argmax_error": argmax.mean(),
    }


def measure_fit(name, task, scores, labels, **options):
    """Time one call of `fit_rule`."""
    (seconds,), _ = measure_best_times([partial(fit_rule, scores, labels, task, **options)], 1)
    size = {"classes": scores.shape[1], "rows": len(labels)}
    return {"kind": "time", "task": name, **size, "seconds": seconds}


def measure_estimator(row_count):
    """Train and tune on the same split, with training included in both times."""
    features, labels = make_classification(row_count, 10, random_state=0)
    estimators = [
        DecisionClassifier(LogisticRegression(), Bayes([0.5, 0.5]), cv=0.3),
        TunedThresholdClassifierCV(LogisticRegression(), cv=0.3, refit=False, random_state=0),
    ]
    calls = [partial(estimator.fit, features, labels) for estimator in estimators]
    (seconds, peer_seconds), _ = measure_best_times(calls, 3)
    return {
        "kind": "estimator",
        "rows": row_count,
        "seconds": seconds,
        "peer_seconds": peer_seconds,
    }


def measure_records(shrink=1):
    """Yield the records of all three kinds."""
    for class_count in (10, 30, 100) if shrink == 1 else (10,):
        yield measure_generalisation(class_count, 4 if shrink == 1 else 1)
    sample = generate_scores(5, 2.5, 20_000 // shrink, 0)
    for name, task in {
        "one limit": NeymanPearson({1: 0.05}),
        "minimax": Minimax(),
        "Wald": Wald(0.05),
    }.items():
        yield measure_fit(name, task, *sample)
    yield measure_fit("Wald, with confidence", Wald(0.05), *sample, confidence=0.95)
    scores, labels, groups = generate_grouped_scores(
        3, [1, 1.3, 1.7, 2.2], max(8000 // shrink, 200), 0
    )
    yield measure_fit(
        "equal recalls in 4 groups", PARITY, scores, labels, groups=groups, deterministic=True
    )
    yield measure_fit(
        "five limits",
        NeymanPearson(LIMITS),
        *generate_scores(max(100 // shrink, 6), SEPARATION, 100, 0),
    )
    yield measure_fit(
        "minimax", Minimax(), *generate_scores(max(200 // shrink, 7), SEPARATION, 50, 0)
    )
    yield measure_estimator(100_000 // shrink)


def _select_records(records, kind):
    return [record for record in records if record["kind"] == kind]


def get_targets(records):
    """Yield the targets on time and on the errors on new rows."""
    times = _select_records(records, "time")
    five_classes = [record["seconds"] for record in times if record["classes"] == 5]
    yield require_at_most("`fit_rule`, five classes", 1, five_classes, " s")
    for record, maximum in zip(times[-2:], (1, 10), strict=True):
        description = f"`fit_rule`, {record['classes']} classes, {record['task']}"
        yield require_at_most(description, maximum, [record["seconds"]], " s")
    errors = [
        100 * record["limited_error"] for record in _select_records(records, "generalisation")
    ]
    yield require_at_most("Error on new rows, under limits of 5%", 7, errors, "%")
    speedups = map(get_speedup, _select_records(records, "estimator"))
    yield require_at_least(
        "`DecisionClassifier`, against `TunedThresholdClassifierCV`", 2, speedups
    )


def render_section(records):
    """Return the tables of times and of errors."""
    times = [
        [
            record["task"],
            record["classes"],
            f"{record['rows']:,}",
            format_seconds(record["seconds"]),
        ]
        for record in _select_records(records, "time")
    ]
    columns = {
        "limited_error": "limited classes",
        "baseline_limited_error": "with offsets",
        "objective": "other classes",
        "baseline_objective": "with offsets",
        "bayes_error": "`Bayes`",
        "argmax_error": "argmax",
    }
    errors = [
        [record["classes"], *(f"{record[key]:.4f}" for key in columns)]
        for record in _select_records(records, "generalisation")
    ]
    (estimator,) = _select_records(records, "estimator")
    return f"""
The scores are the exact posteriors of Gaussian classes.

{format_table(["task", "classes", "rows", "time of `fit_rule`"], times)}

The next table gives mean errors on new rows, for rules that were fitted on 100 rows of each class.
Five classes have a limit of 0.05. The baseline adds one offset to each limited class's log score.

{format_table(["classes", *columns.values()], errors)}

On {estimator["rows"]:,} rows of two classes, `DecisionClassifier` trains a logistic regression and
fits its rule in {format_seconds(estimator["seconds"])}. `TunedThresholdClassifierCV` takes
{format_number(get_speedup(estimator))} times as long for the same work.
"""
