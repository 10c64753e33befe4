import pytest

from reports.benchmark.parts import metrics, scores

pytestmark = pytest.mark.slow


def test_no_peer_finds_a_better_threshold():
    pytest.importorskip("mapie")
    records = scores.measure_records(shrink=33, repeat_count=1)
    assert len(records) == 10
    for record in records:
        assert record["value"] <= record["peer_value"] + 1e-12 < 1


def test_no_peer_has_a_better_precision_f_score_or_parity_rule():
    pytest.importorskip("mapie")
    pytest.importorskip("fairlearn")
    records = list(metrics.measure_records(shrink=33))
    assert len(records) == 9
    for record in records:
        assert record["value"] >= record["peer_value"] - 1e-9 > 0
