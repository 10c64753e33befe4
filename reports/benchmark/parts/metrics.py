"""Rules for a precision, an F-score or parity between groups, against the tools made for each."""

from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.metrics import precision_recall_curve

from lpdecide import Bayes, FScore, Parity, Precision, fit_rule
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_least,
    require_at_most,
)
from reports.benchmark.parts.scores import PrecomputedClassifier
from reports.benchmark.timing import measure_best_times

TITLE = "Precision, F-score and parity"
ORDER = 62
PACKAGES = ("scikit-learn", "mapie", "fairlearn")

MIN_PRECISION, CONFIDENCE = 0.9, 0.95
MIN_SPEEDUPS = {"precision_recall_curve": 1, "MAPIE": 5, "ThresholdOptimizer": 50}


def generate_sample(row_count, group_count=1):
    """Return scores, labels and groups that differ in their base rates and their separation."""
    rng = np.random.default_rng(0)
    groups = rng.integers(group_count, size=row_count)
    position = groups / group_count
    labels = (rng.random(row_count) < 0.3 + 0.3 * position).astype(int)
    return expit(rng.normal((2 - position) * labels + position) - 1), labels, groups


def find_best_on_curve(name, scores, labels):
    precision, recall, _ = precision_recall_curve(labels, scores)
    if name == "precision":
        return recall[precision >= MIN_PRECISION].max()
    return (2 * precision * recall / np.maximum(precision + recall, 1e-300)).max()


def find_mapie_threshold(scores, labels):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        PrecomputedClassifier().predict_proba, "precision", MIN_PRECISION, CONFIDENCE
    )
    return controller.calibrate(scores[:, None], labels).best_predict_param


def fit_fairlearn(metric, scores, labels, groups):
    from fairlearn.postprocessing import ThresholdOptimizer

    estimator = PrecomputedClassifier().fit(scores[:, None], labels)
    optimiser = ThresholdOptimizer(
        estimator=estimator, constraints=metric, prefit=True, predict_method="predict_proba"
    )
    return optimiser.fit(scores[:, None], labels, sensitive_features=groups)


def build_record(case, peer, times, peer_value, value):
    """Return a record in which a higher value is better."""
    return {
        "case": case,
        "peer": peer,
        "peer_seconds": times[0],
        "seconds": times[1],
        "peer_value": float(peer_value),
        "value": float(value),
    }


def measure_curves(row_count, repeat_count):
    scores, labels, _ = generate_sample(row_count)
    for name, task in {"precision": Precision(1, MIN_PRECISION), "F-score": FScore(1)}.items():
        calls = [
            partial(find_best_on_curve, name, scores, labels),
            partial(fit_rule, scores, labels, task, deterministic=True),
        ]
        times, (peer_value, rule) = measure_best_times(calls, repeat_count)
        case = f"{name}, deterministic"
        yield build_record(case, "precision_recall_curve", times, peer_value, rule.value)


def measure_confidence(row_count, repeat_count):
    scores, labels, _ = generate_sample(row_count)
    calls = [
        partial(find_mapie_threshold, scores, labels),
        partial(fit_rule, scores, labels, Precision(1, MIN_PRECISION), CONFIDENCE),
    ]
    times, (threshold, rule) = measure_best_times(calls, repeat_count)
    peer_recall = 0 if threshold is None else np.mean(scores[labels == 1] >= threshold)
    recall = rule.decide(scores[labels == 1]).mean()
    yield build_record("precision, with confidence", "MAPIE", times, peer_recall, recall)


def measure_parity(row_count, group_count, metric):
    scores, labels, groups = generate_sample(row_count, group_count)
    fit = partial(fit_rule, scores, labels, Parity(Bayes("empirical"), metric), groups=groups)
    peer_times, (peer,) = measure_best_times(
        [partial(fit_fairlearn, metric, scores, labels, groups)], 1
    )
    times, (rule,) = measure_best_times([fit], 5)
    # fairlearn has no public method for the probabilities of its randomised predictions.
    probabilities = [
        peer._pmf_predict(scores[:, None], sensitive_features=groups),
        rule.probabilities(scores, groups),
    ]
    accuracies = [array[np.arange(row_count), labels].mean() for array in probabilities]
    case = f"{metric}, {group_count} groups"
    return build_record(case, "ThresholdOptimizer", [*peer_times, *times], *accuracies)


def measure_records(shrink=1):
    row_count, repeat_count = max(100_000 // shrink, 3000), max(20 // shrink, 1)
    yield from measure_curves(row_count, repeat_count)
    # On a few thousand rows, MAPIE confirms no threshold.
    yield from measure_confidence(max(row_count, 20_000), min(repeat_count, 3))
    for group_count in 2, 4, 8:
        for metric in "demographic_parity", "equalized_odds":
            yield measure_parity(row_count, group_count, metric)


def get_targets(records):
    for peer, minimum in MIN_SPEEDUPS.items():
        speedups = [get_speedup(record) for record in records if record["peer"] == peer]
        yield require_at_least(
            f"`fit_rule`, metrics and groups, against `{peer}`", minimum, speedups
        )
    worse_count = sum(record["value"] < record["peer_value"] - 1e-9 for record in records)
    yield require_at_most(
        "Metrics and groups: objectives worse than a peer's", 0, [worse_count], ""
    )


def render_section(records):
    rows = [
        [
            record["case"],
            f"`{record['peer']}`",
            *map(format_seconds, (record["peer_seconds"], record["seconds"])),
            f"{format_number(get_speedup(record))}x",
            *(f"{record[key]:.5f}" for key in ("peer_value", "value")),
        ]
        for record in records
    ]
    headers = ["task", "peer", "its time", "lpdecide", "speed-up", "its objective", "lpdecide's"]
    return f"""
Each fit is on the same precomputed scores, 100,000 in a full run. A higher objective is better. It
is the recall at a precision of {MIN_PRECISION:g}, the F-score, or the accuracy under exact parity.
Against MAPIE, both guarantee the precision with {CONFIDENCE:.0%} confidence.

{format_table(headers, rows, 2)}
"""
