"""Acceptance sampling: judge a lot from the defects among 80 parts, or inspect all of it."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import binom

import lpdecide as lpd

defects = np.arange(81)
model = lpd.Model(binom.pmf(defects, 80, [[0.02], [0.10]]), classes=["good", "bad"])
task = lpd.Wald({"good": 0.01, "bad": 0.005})

result = lpd.solve(model, task, solver="highs")
print("defects  accept  return  inspect")
for count in range(8):
    print("{:7}  {:6.0%}  {:6.0%}  {:7.0%}".format(count, *result.alpha[count]))
print("inspected: {:.1%} of good lots, {:.1%} of bad lots".format(*result.confusion[:, -1]))

thresholds = lpd.solve(model, task, solver="threshold")
assert_allclose(result.confusion, thresholds.confusion, rtol=1e-6)
print("checked: two thresholds on the likelihood ratio give the same rates")
