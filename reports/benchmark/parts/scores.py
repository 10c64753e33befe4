"""Rules from 100,000 precomputed scores, against scikit-learn and MAPIE, timed in one run.

Every peer's threshold and every rule is evaluated by the same code, on the same scores.
"""

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer, roc_curve
from sklearn.model_selection import TunedThresholdClassifierCV

from lpdecide import Minimax, NeymanPearson
from lpdecide.rules import fit_rule
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_least,
)
from reports.benchmark.timing import measure_best_times

TITLE = "Rules from scores"
ORDER = 60
PACKAGES = ("scikit-learn", "mapie")

LIMIT, CONFIDENCE = 0.05, 0.95
TASKS = {"Neyman-Pearson": NeymanPearson({1: LIMIT}), "minimax": Minimax()}


class PrecomputedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose only feature is its score, so that the peers pay for no model."""

    def fit(self, features, labels):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, features):
        return np.column_stack([1 - features[:, 0], features[:, 0]])


def compute_objective(name, false_alarms, misses):
    """Return the task's value, or 1 plus the miss rate where its limit is violated."""
    if name == "minimax":
        return np.maximum(false_alarms, misses)
    return np.where(misses <= LIMIT, false_alarms, 1 + misses)


def compute_errors(labels, alarms):
    return np.mean(alarms[labels == 0]), 1 - np.mean(alarms[labels == 1])


def find_tuned_threshold(name, scores, labels):
    scorer = make_scorer(
        lambda y, alarms: -float(compute_objective(name, *compute_errors(y, alarms)))
    )
    features = scores[:, None]
    estimator = PrecomputedClassifier().fit(features, labels)
    tuner = TunedThresholdClassifierCV(estimator, scoring=scorer, cv="prefit", refit=False)
    return tuner.fit(features, labels).best_threshold_


def find_roc_threshold(name, scores, labels):
    false_alarms, hits, thresholds = roc_curve(labels, scores)
    return thresholds[compute_objective(name, false_alarms, 1 - hits).argmin()]


def find_mapie_threshold(name, scores, labels):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        PrecomputedClassifier().predict_proba, "recall", 1 - LIMIT, CONFIDENCE, "fpr"
    )
    return controller.calibrate(scores[:, None], labels).best_predict_param


def compare_with_peer(
    peer, find_threshold, target, name, scores, labels, repeat_count, confidence=None
):
    """Yield a record for the randomised rule and one for the deterministic rule."""
    calls = [
        lambda: find_threshold(name, scores, labels),
        lambda: fit_rule(scores, labels, TASKS[name], confidence),
        lambda: fit_rule(scores, labels, TASKS[name], confidence, deterministic=True),
    ]
    (peer_seconds, *times), (threshold, *rules) = measure_best_times(calls, repeat_count)
    for deterministic, seconds, rule in zip((False, True), times, rules, strict=True):
        false_alarms, misses = compute_errors(labels, rule.probabilities(scores)[:, 1])
        yield {
            "task": name,
            "rows": len(labels),
            "confidence": confidence,
            "deterministic": deterministic,
            "seconds": seconds,
            "value": float(compute_objective(name, false_alarms, round(misses, 12))),
            "peer": peer,
            "peer_seconds": peer_seconds,
            "peer_value": float(
                compute_objective(name, *compute_errors(labels, scores >= threshold))
            ),
            "target_speed_up": target,
        }


def measure_records(shrink=1, repeat_count=5):
    """Return a record for each task, kind of rule and peer. A lower value is better."""
    row_count = 100_000 // shrink
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=row_count)
    scores = expit(2 * rng.normal(2 * labels - 1.0))
    records = []
    for name in TASKS:
        sample = (name, scores, labels)
        records += compare_with_peer(
            "TunedThresholdClassifierCV", find_tuned_threshold, 20, *sample, repeat_count
        )
        records += compare_with_peer("roc_curve", find_roc_threshold, 2, *sample, 6 * repeat_count)
    sample = ("Neyman-Pearson", scores, labels)
    records += compare_with_peer(
        "MAPIE", find_mapie_threshold, 10, *sample, repeat_count, CONFIDENCE
    )
    return records


def get_targets(records):
    for peer in dict.fromkeys(record["peer"] for record in records):
        cases = [record for record in records if record["peer"] == peer]
        minimum = cases[0]["target_speed_up"]
        yield require_at_least(f"`fit_rule`, against `{peer}`", minimum, map(get_speedup, cases))


def render_section(records):
    rows = [
        [
            record["task"] + (", deterministic" if record["deterministic"] else ""),
            f"`{record['peer']}`",
            *map(format_seconds, (record["peer_seconds"], record["seconds"])),
            f"{format_number(get_speedup(record))}x",
            *(f"{record[key]:.5f}" for key in ("peer_value", "value")),
        ]
        for record in records
    ]
    headers = ["task", "peer", "its time", "lpdecide", "speed-up", "its objective", "lpdecide's"]
    return f"""
Each fit is on the same {records[0]["rows"]:,} precomputed scores. The Neyman-Pearson task is to
miss at most 5%, and its objective is the rate of false alarms. A lower objective is better. Against
MAPIE, both satisfy the limit with 95% confidence.

{format_table(headers, rows, 2)}
"""
