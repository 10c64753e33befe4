"""Sifting: solve a large table through nested working sets of observations.

At the optimal duals, the Bayes rule decides nearly every observation outright, and only those near
a decision boundary need an LP. So sifting estimates the duals, keeps a working set of the
observations near a boundary, aggregates the rest by decision, and repeats on that smaller table
with more accurate duals. If the duals move further than a working set allows, it is drawn again
around them. `solve_by_aggregation` solves the smallest table exactly.
"""

from dataclasses import dataclass

from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray
from lpdecide.models.solution import UnboundedDualError
from lpdecide.models.table import Table, load_table
from lpdecide.solvers.lp.generation import Iterate
from lpdecide.solvers.sifting.aggregation import is_final, solve_by_aggregation, verify_duals
from lpdecide.solvers.sifting.levels import Level, count_valid_levels, improve_duals
from lpdecide.solvers.sifting.reduction import Reduction
from lpdecide.solvers.sifting.sampling import Sample
from lpdecide.solvers.sifting.warm_start import cool_duals, is_farkas_certificate
from lpdecide.tasks.program import Program

_MIN_OBSERVATIONS_TO_SIFT = 5000
_MAX_OBSERVATIONS_TO_CLUSTER = 20_000  # up to here, clustering costs less than the LP that follows
_MIN_OBSERVATIONS_TO_REPEAT = 50_000
_MAX_RETRIES = 4


@dataclass(frozen=True, eq=False)
class SiftedIterate(Iterate):
    """An iterate that takes the best decisions of `reduction` outside its working set."""

    reduction: Reduction


def solve_with_working_set(
    program: Program,
    table: Table,
    sample: Sample,
    duals: FloatArray,
    temperature: float,
    context: SolveContext,
) -> Iterate:
    """Solve from duals that are about right to within `temperature`."""
    if program.is_constraint.any() and is_farkas_certificate(program, sample.to_table(), duals):
        context.count_pass(table.shape[1])
        if is_farkas_certificate(program, table, duals):
            raise UnboundedDualError
    levels = [Level(table, sample, temperature)]
    may_repeat = True
    while True:
        duals = _descend_levels(program, levels, duals, context)
        iterate = solve_by_aggregation(program, levels[-1].table, duals, None, context)
        while (reduction := levels[-1].reduction) is not None:
            levels.pop()
            table, local = levels[-1].table, iterate
            iterate = _expand_iterate(program, table, reduction, local, context)
            if is_final(iterate, local):
                continue
            # A few aggregated observations changed sides, so the duals were close to the optimum.
            if may_repeat and table.shape[1] > _MIN_OBSERVATIONS_TO_REPEAT:
                may_repeat = False
                break
            iterate = solve_by_aggregation(
                program, table, iterate.bound.duals, iterate.strategy, context
            )
        else:
            return iterate


def _descend_levels(
    program: Program, levels: list[Level], duals: FloatArray, context: SolveContext
) -> FloatArray:
    """Improve `duals` on ever smaller levels, and end `levels` with the one that suits the LP."""
    retry_count = 0
    while levels[-1].table.shape[1] > _MIN_OBSERVATIONS_TO_SIFT and retry_count < _MAX_RETRIES:
        if (level := levels[-1].reduce_table(program, duals, context)) is None:
            break
        levels.append(level)
        improved, has_converged = improve_duals(program, levels, duals, context)
        if not has_converged:
            levels.pop()
            break
        duals = improved
        valid_count = count_valid_levels(levels, program.compute_loss(duals))
        retry_count += valid_count < len(levels)
        del levels[valid_count:]
    if (last := levels[-1]).table.shape[1] <= _MIN_OBSERVATIONS_TO_SIFT:
        duals = cool_duals(program, load_table(last.table), duals, last.temperature, context)
    # Clusters of a larger level let the LP move its duals further than a few sums do.
    while len(levels) > 1 and levels[-2].table.shape[1] <= _MAX_OBSERVATIONS_TO_CLUSTER:
        levels.pop()
    return duals


def _expand_iterate(
    program: Program, table: Table, reduction: Reduction, local: Iterate, context: SolveContext
) -> Iterate:
    """Carry the reduced table's answer over to `table`, with the bound that holds there."""
    strategy = reduction.expand_strategy(local.strategy)
    loss = program.compute_loss(local.bound.duals)
    if reduction.is_exact(loss) and reduction.keeps_best_decisions(local.strategy):
        return SiftedIterate(strategy, local.bound, local.lp_duals, reduction)
    return verify_duals(program, table, strategy, local, context)
