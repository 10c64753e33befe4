"""Phase one: find a feasible strategy by minimising the largest violation."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.tolerances import PRIMAL_FEASIBILITY_TOLERANCE
from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError, UnboundedDualError
from lpdecide.models.table import Table
from lpdecide.solvers.certificate.duality import has_allowed_decisions
from lpdecide.solvers.certificate.scaling import compute_bound_scales, compute_initial_duals
from lpdecide.solvers.lp.generation import Iterate
from lpdecide.tasks.operator import stack_operators
from lpdecide.tasks.program import Program

Method: TypeAlias = Callable[
    [Program, Table, FloatArray | None, CompactStrategy | None, SolveContext], Iterate
]
"""Solves from initial duals and, if known, a feasible strategy. May raise NoSolutionError."""

# Near the boundary of the feasible set, the constraints outweigh the objective by this much.
_BOUNDARY_DUAL_FACTOR = 100


def solve_in_two_phases(
    method: Method, program: Program, table: Table, context: SolveContext
) -> Iterate:
    """Run `method`. If it leaves a violation, run it again from the strategy of phase one."""
    if not has_allowed_decisions(program, table):
        raise NoSolutionError
    try:
        iterate = method(program, table, None, None, context)
    except UnboundedDualError:
        raise
    except NoSolutionError:
        if not (program.is_constraint & ~program.is_zero_bound).any():
            raise
    else:
        if iterate.bound.evaluation.residual <= 1:
            return iterate
    elastic = build_phase_one_program(program, compute_bound_scales(program))
    phase_one = method(elastic, table, None, None, context)
    context.count_pass(table.shape[1])
    evaluation = program.evaluate(phase_one.strategy.compute_confusion(table))
    if evaluation.relative_violation > PRIMAL_FEASIBILITY_TOLERANCE or (
        phase_one.bound.is_positive and evaluation.residual > 1
    ):
        raise NoSolutionError
    duals = compute_initial_duals(program)
    weight = _BOUNDARY_DUAL_FACTOR * (evaluation.row_magnitudes[0] or program.row_norms[0])
    duals[program.is_constraint] = weight * phase_one.bound.duals[:-1][program.is_constraint]
    relaxed = program.relax_constraints(np.maximum(evaluation.rows, 0))
    return method(relaxed, table, duals, phase_one.strategy, context)


def build_phase_one_program(
    program: Program, row_scales: FloatArray, keep_zero_bounds: bool = True
) -> Program:
    """Build the program that minimises the largest violation, in `row_scales`, down to -1.

    Rows keep their indices, and one is appended for that lower bound. The violation is the last
    auxiliary variable.
    """
    is_elastic = program.is_constraint & ~(program.is_zero_bound & keep_zero_bounds)
    # Auxiliary variables that no constraint depends on serve only the objective, and go with it.
    needs_auxiliary = program.has_constrained_auxiliary
    is_kept = program.is_constraint | needs_auxiliary
    is_kept[0] = False
    matrix = program.auxiliary_matrix.select_entries(is_kept[program.auxiliary_matrix.rows])
    columns = [matrix.transpose()] if needs_auxiliary else []
    violation = np.append(np.where(is_elastic, -row_scales, 0.0), -1.0)
    violation[0] = 1
    columns.append(SparseMatrix.from_dense(violation[None]))
    return Program(
        coefficients=stack_operators(
            [program.coefficients.scale_rows(is_kept.astype(np.float64)), 1]
        ),
        auxiliary_matrix=SparseMatrix.stack(columns).transpose(),
        offsets=np.append(program.offsets * is_kept, -1.0),
        is_constraint=np.append(program.is_constraint & ~is_elastic, False),
        offset_magnitudes=np.append(program.offset_magnitudes * is_kept, 1.0),
    )
