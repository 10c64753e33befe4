"""Estimate the optimal duals by Newton's method with entropic smoothing.

The dual function is concave, but has a kink at every observation. If each observation instead takes
a soft minimum over its decisions, the kinks become curvature, and a few cheap steps land close to
the optimum. Only speed depends on the estimate.
"""

from math import prod

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.table import compute_costs, subtract_row_minima, take_columns
from lpdecide.solvers.sifting.sampling import get_uniform_sequence, sample_systematically
from lpdecide.tasks.program import Program

_MAX_ITERATIONS = 15
_MIN_RELATIVE_GAIN = 1e-10
_STEP_LENGTHS = (1.0, 0.3, 0.08, 0.01)
_CONVERGED_GAIN = 0.2  # as a fraction of what the smoothing changes
_MIN_STEP_FACTOR = 0.05
_MIN_DUAL_FRACTION = 1e-12
_MIN_UNCERTAINTY = 1e-4
_MIN_HESSIAN_SAMPLES = 800
_HESSIAN_SAMPLES_PER_ROW = 30
_HESSIAN_BLOCK_SIZE = 2000
_MAX_COEFFICIENTS_FOR_EXACT_HESSIAN = 3000
_MAX_HESSIAN_OBSERVATIONS = 3000


def maximise_smoothed_dual(
    program: Program,
    table: FloatArray,
    duals: FloatArray,
    temperature: float,
    context: SolveContext,
) -> tuple[FloatArray, bool]:
    """Improve `duals`, and also return whether they converged.

    Costs within a fraction `temperature` of each other count as nearly equal.
    """
    if program.is_zero_bound[1:].all():
        return duals, True
    with np.errstate(all="ignore"):
        function = _SmoothedDual(program, table, duals, temperature, context)
        value, alpha = function.evaluate(duals)
        # Hardly any feasible program has a larger value, so the duals are then diverging.
        max_value = len(table) * program.row_norms[~program.is_constraint].max()
        max_value += program.offset_magnitudes[~program.is_constraint].max()
        for _ in range(_MAX_ITERATIONS):
            if value > max_value:
                break
            context.count_pass(table.shape[1])
            uncertainties = 1 - alpha.max(axis=0)
            step, minima, gain = function.compute_newton_step(duals, alpha, uncertainties)
            if not gain > 0:
                break
            smoothing_error = function.temperatures @ uncertainties
            if gain < _CONVERGED_GAIN * smoothing_error + _MIN_RELATIVE_GAIN * abs(value):
                return _project_step(program, duals, np.maximum(duals + step, minima)), True
            for length in _STEP_LENGTHS:
                trial = _project_step(program, duals, np.maximum(duals + length * step, minima))
                trial_value, trial_alpha = function.evaluate(trial)
                if trial_value > value:
                    duals, value, alpha = trial, trial_value, trial_alpha
                    break
            else:
                break
    return duals, False


def _project_step(program: Program, duals: FloatArray, target: FloatArray) -> FloatArray:
    projected = program.auxiliary.project_duals(target) if np.isfinite(target).all() else None
    return duals if projected is None else projected


class _SmoothedDual:
    """The dual function with a soft minimum at each observation, scaled to its costs."""

    def __init__(
        self,
        program: Program,
        table: FloatArray,
        duals: FloatArray,
        temperature: float,
        context: SolveContext,
    ) -> None:
        self.context = context
        self.program, self.table, self.temperature = program, table, temperature
        minima = compute_costs(table, subtract_row_minima(program.compute_loss(duals))).min(axis=0)
        self.temperatures = temperature * minima + max(1e-20 * minima.sum(), 1e-300)
        self.rows = 1 + np.flatnonzero(~program.is_zero_bound[1:])
        self.operator = program.coefficients.select_rows(self.rows)
        self.auxiliary_matrix = program.auxiliary_matrix.to_dense()[self.rows]
        self.coefficients: FloatArray | None = None  # (decisions, rows, sources)
        if prod(self.operator.shape) <= _MAX_COEFFICIENTS_FOR_EXACT_HESSIAN:
            self.coefficients = np.ascontiguousarray(self.operator.to_dense().transpose(2, 0, 1))

    def evaluate(self, duals: FloatArray) -> tuple[float, FloatArray]:
        """Return the value, and the soft strategy (decisions, observations) that attains it."""
        alpha = compute_costs(self.table, self.program.compute_loss(duals))
        minima = alpha.min(axis=0)
        alpha -= minima
        alpha *= -1 / self.temperatures
        # Lower exponents would give subnormal numbers, which are slow.
        np.exp(np.maximum(alpha, -200, out=alpha), out=alpha)
        sums = alpha.sum(axis=0)
        alpha *= 1 / sums
        value = minima.sum() - self.temperatures @ np.log(sums) + duals @ self.program.offsets
        return float(value), alpha

    def compute_newton_step(
        self, duals: FloatArray, alpha: FloatArray, uncertainties: FloatArray
    ) -> tuple[FloatArray, FloatArray, float]:
        """Return a feasible direction, floors for the new duals, and twice the predicted gain."""
        free, matrix = duals[self.rows], self.auxiliary_matrix
        confusion = self.table @ alpha.T
        magnitudes = self.program.compute_term_magnitudes(confusion)
        total, magnitudes = duals @ magnitudes, magnitudes[self.rows]
        gradient = self.program.compute_activities(confusion)[self.rows]
        row_count, auxiliary_count = matrix.shape
        if auxiliary_count:
            weighted = matrix.T * free
            gradient = gradient - matrix @ _solve_linear(weighted @ matrix, weighted @ gradient)
        # As in a barrier method: without curvature, a slack row's dual falls to about 0, and a
        # violated row's grows a few times over.
        growth = 4 * free + 0.01 * total / np.maximum(gradient, magnitudes)
        damping = (np.abs(gradient) + 0.01 * self.temperature * magnitudes) / np.where(
            gradient > 0, growth, free
        )
        system = np.zeros((row_count + auxiliary_count,) * 2)
        system[:row_count, :row_count] = self._estimate_hessian(alpha, uncertainties) + np.diag(
            damping
        )
        system[:row_count, row_count:], system[row_count:, :row_count] = matrix, matrix.T
        step, minima = np.zeros(len(duals)), duals.copy()
        step[self.rows] = _solve_linear(system, np.append(gradient, np.zeros(auxiliary_count)))[
            :row_count
        ]
        # A dual that matters little may fall faster, down to where the LP will leave it.
        fractions = free * np.maximum(np.abs(gradient), magnitudes) / total
        factors = np.maximum(
            np.minimum(fractions, _MIN_STEP_FACTOR), _MIN_DUAL_FRACTION / fractions
        )
        minima[self.rows] *= np.minimum(factors, 1.0)
        return step, minima, float(gradient @ step[self.rows])

    def _estimate_hessian(self, alpha: FloatArray, uncertainties: FloatArray) -> FloatArray:
        """Estimate the covariance of the rows under the soft strategy, over the temperature."""
        row_count = len(self.rows)
        observations = np.flatnonzero(uncertainties > _MIN_UNCERTAINTY)
        if not len(observations):
            return np.zeros((row_count, row_count))
        if self.coefficients is None:
            alpha, temperatures = alpha.take(observations, axis=1), self.temperatures[observations]
            return self._sample_hessian(observations, alpha, temperatures)
        weights = 1 / self.temperatures[observations]
        if len(observations) > _MAX_HESSIAN_OBSERVATIONS:
            importance = uncertainties[observations] / weights
            drawn, multiplicities = sample_systematically(importance, _MAX_HESSIAN_OBSERVATIONS)
            observations, weights = observations[drawn], weights[drawn] * multiplicities
        alpha = alpha.take(observations, axis=1)
        likelihoods = self.table.take(observations, axis=1)
        likelihoods *= np.sqrt(weights)
        joint = (alpha[:, None] * likelihoods).reshape(-1, len(observations))
        means = self.coefficients.transpose(1, 0, 2).reshape(row_count, -1) @ joint
        moments = (joint @ likelihoods.T).reshape(len(alpha), len(likelihoods), -1)
        products = self.coefficients @ moments @ self.coefficients.transpose(0, 2, 1)
        return np.asarray(products.sum(axis=0) - means @ means.T)

    def _sample_hessian(
        self, observations: IndexArray, alpha: FloatArray, temperatures: FloatArray
    ) -> FloatArray:
        """Estimate the Hessian of a large program from the `observations` that are uncertain.

        A covariance is half the mean outer product of the difference between two draws. So each
        sample is an observation with two different decisions.
        """
        variances = alpha * (1 - alpha)
        size = _MIN_HESSIAN_SAMPLES + _HESSIAN_SAMPLES_PER_ROW * len(self.rows)
        sample, weights = sample_systematically((variances * temperatures).ravel(), size)
        weights *= variances.ravel()[sample]
        uniforms, hessian = get_uniform_sequence(len(sample), size), np.zeros((len(self.rows),) * 2)
        for start in range(0, len(sample), _HESSIAN_BLOCK_SIZE):
            self.context.check_deadline()
            span = slice(start, start + _HESSIAN_BLOCK_SIZE)
            decisions, indices = np.divmod(sample[span], len(observations))
            others = alpha.take(indices, axis=1)
            others[decisions, np.arange(len(indices))] = 0
            others = others.cumsum(axis=0)
            alternatives = (others[:-1] <= others[-1] * uniforms[span]).sum(axis=0)
            likelihoods = take_columns(self.table, observations[indices], self.operator.sources)
            likelihoods *= np.sqrt(weights[span] / (2 * temperatures[indices]))
            differences = self.operator.compute_columns(likelihoods, decisions, alternatives)
            hessian += differences @ differences.T
        return hessian


def _solve_linear(matrix: FloatArray, target: FloatArray) -> FloatArray:
    try:
        return np.asarray(np.linalg.solve(matrix, target), dtype=np.float64)
    except np.linalg.LinAlgError:
        return np.zeros_like(target)
