"""Nine cells: the best rule that never randomises is not a threshold.

The tables are from the Minimax lab of the Pattern Recognition and Machine Learning course (RPZ),
Czech Technical University in Prague.
"""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose

import lpdecide as lpd

first = [[0.12, 0.06, 0.14], [0.08, 0.12, 0.18], [0.04, 0.12, 0.14]]
second = [[0.1, 0.075, 0.175], [0.175, 0.05, 0.125], [0.1, 0.025, 0.175]]
model, task = lpd.Model([first, second]), lpd.Minimax()

threshold = lpd.solve(model, task, solver="threshold", deterministic=True)
best = lpd.solve(model, task, deterministic=True, time_limit=10)
print(f"best threshold rule: {threshold.value:.4f}")
print(f"best rule:           {best.value:.4f} (proved: {best.proved})")
print(f"randomised:          {lpd.solve(model, task).value:.4f}")

rules = np.array(list(product([0, 1], repeat=9)))
worst_errors = np.maximum(rules @ model.table[0], (1 - rules) @ model.table[1])
assert_allclose(best.value, worst_errors.min())
print(f"checked: none of the {len(rules)} rules does better")
