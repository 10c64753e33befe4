"""The guards around HiGHS."""

import numpy as np
import pytest

from lpdecide._common import highs
from lpdecide._common.linear_program import LinearProgram
from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix

# Two equalities that differ by rounding. On them, the primal simplex method of HiGHS 1.16 loops
# without counting iterations or calling back.
LOOPING_LP = LinearProgram(
    costs=np.array([72.05532419362684, 626.662971017142]),
    matrix=SparseMatrix.from_dense(
        np.array(
            [
                [1.0, -1.0],
                [-0.9999999992524807, 0.9999999996861341],
                [-1.0, 1.0],
                [0.9999999992524807, -0.9999999996861341],
            ]
        )
    ),
    bounds=np.array(
        [
            1.2110082186740077e-05,
            1.2110056811875944e-05,
            -1.2110082186740077e-05,
            -1.2110073723013032e-05,
        ]
    ),
    lower=np.array([-48235.29411765471, 0.0]),
    upper=np.array([368111.4552131726, 111702.78640588411]),
)


@pytest.mark.slow
def test_solve_lp_ends_when_highs_loops(monkeypatch):
    monkeypatch.setattr(highs, "_MIN_CPU_SECONDS", 0.1)
    context = SolveContext(time_limit=60)
    solution = highs.solve_lp(LOOPING_LP, context)
    assert context.remaining_seconds > 0
    assert solution is None or (LOOPING_LP.matrix @ solution.x <= LOOPING_LP.bounds + 1e-5).all()
