"""Initial duals for a large table, from a sample of it."""

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import OPTIMALITY_TOLERANCE
from lpdecide._common.validation import FloatArray
from lpdecide.models.table import Table, compute_bayes_risk
from lpdecide.solvers.lp.separation import MAX_ROWS_WITHOUT_GENERATION
from lpdecide.solvers.sifting.margins import DecisionMargins
from lpdecide.solvers.sifting.sampling import Sample
from lpdecide.solvers.sifting.smoothed_dual import maximise_smoothed_dual
from lpdecide.tasks.program import Program

_MAX_SMALL_SAMPLE = 4000
_OBSERVATIONS_PER_SAMPLE, _MIN_OBSERVATIONS_PER_SAMPLE = 100, 8
_SAMPLES_PER_SOURCE = 400
_SAMPLING_NOISE = 1.2
_INITIAL_TEMPERATURE = 0.3
_COOLING = 5
_MAX_TEMPERATURE_PER_ROW = 0.5


def draw_initial_sample(table: Table, context: SolveContext) -> Sample:
    """Draw the sample whose size balances its own cost against that of the working set."""
    count = table.shape[1]
    context.count_pass(count)
    if count <= _MAX_SMALL_SAMPLE:
        return Sample.from_table(table, count)
    size = int(count ** (2 / 3))
    # A working set that misses the optimum costs two passes, which a larger sample makes rare.
    for_observations = min(count // _OBSERVATIONS_PER_SAMPLE, 2 * size)
    for_sources = min(_SAMPLES_PER_SOURCE * len(table), count // _MIN_OBSERVATIONS_PER_SAMPLE)
    return Sample.from_table(table, max(size, for_observations, for_sources))


def estimate_duals(
    program: Program, sample: Sample, duals: FloatArray, context: SolveContext
) -> tuple[FloatArray, float]:
    """Improve `duals`, and return the temperature to within which they are about right."""
    table = sample.to_table()
    if table.shape[1] > _MAX_SMALL_SAMPLE:
        duals, _ = estimate_duals(program, draw_initial_sample(table, context), duals, context)
    else:
        duals, _ = maximise_smoothed_dual(program, table, duals, _INITIAL_TEMPERATURE, context)
    # With many decisions, all of an observation's costs are close, and so are their errors.
    margins = DecisionMargins.from_table(table, program.compute_loss(duals))
    typical_margin = margins.estimate_quantiles(np.array([0.9 * table.shape[1]]))[0] - 1
    temperature = _SAMPLING_NOISE / np.sqrt(table.shape[1]) * np.clip(2 * typical_margin, 1e-3, 1.0)
    return maximise_smoothed_dual(program, table, duals, temperature, context)[0], temperature


def is_farkas_certificate(program: Program, table: Table, duals: FloatArray) -> bool:
    """Return whether every strategy clearly violates the constraints' sum, weighted by `duals`."""
    ray = np.where(program.is_constraint & ~program.has_auxiliary, duals, 0.0)
    if not ray.any() or program.has_negative_coefficients[ray > 0].any():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        violation = compute_bayes_risk(table, program.compute_loss(ray)) + ray @ program.offsets
        return bool(violation > OPTIMALITY_TOLERANCE * (ray @ program.offset_magnitudes))


def cool_duals(
    program: Program,
    table: FloatArray,
    duals: FloatArray,
    temperature: float,
    context: SolveContext,
) -> FloatArray:
    """Lower the temperature further for many rows, where an LP from poor duals is slow."""
    if program.row_count > MAX_ROWS_WITHOUT_GENERATION:
        has_converged = True
        while has_converged and temperature * program.row_count > _MAX_TEMPERATURE_PER_ROW:
            temperature /= _COOLING
            duals, has_converged = maximise_smoothed_dual(
                program, table, duals, temperature, context
            )
    return duals
