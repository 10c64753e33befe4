"""The full linear program of a sequential problem, with one flow constraint for each state."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lpdecide._common.linear_program import GrowingLP
from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.solution import NoSolutionError
from lpdecide.models.stopping_table import StoppingTable
from lpdecide.solvers.lp.backends import Backend
from lpdecide.solvers.lp.full import MAX_COEFFICIENTS, MAX_VARIABLES
from lpdecide.solvers.sequential.induction import Duals
from lpdecide.solvers.sequential.masses import StateMasses
from lpdecide.tasks.sequential_problem import SequentialProblem

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class FlowLP:
    """The coefficients of the LP. Its variables are the flows of the allowed actions, then `c`.

    A flow is the fraction of a state's observation sequences on which the test reaches the state
    and takes the action. `c` bounds every objective row and is minimised.
    """

    problem: SequentialProblem

    def __post_init__(self) -> None:
        problem = self.problem
        variable_count = problem.states.state_count * (1 + len(problem.hypotheses))
        coefficient_count = variable_count * sum(problem.table.shape)
        if variable_count > MAX_VARIABLES or coefficient_count > MAX_COEFFICIENTS:
            raise ValueError(
                f"the full LP would have up to {variable_count:,} variables and "
                f"{coefficient_count:,} coefficients; the limits are {MAX_VARIABLES:,} and "
                f'{MAX_COEFFICIENTS:,}. Use solve with solver="auto", which does not build it.'
            )

    @cached_property
    def is_allowed(self) -> BoolArray:
        """Whether each action has a variable in each state: (states, 1 + decisions)."""
        states = self.problem.states
        can_continue = np.arange(states.state_count) < states.layer_starts[-2]
        return np.column_stack([can_continue, *[self.problem.is_stage] * len(self.problem.limits)])

    @cached_property
    def counts(self) -> IndexArray:
        """The counts of every state: (symbols, states)."""
        return self.problem.states.to_counts(np.arange(self.problem.states.state_count))

    @property
    def costs(self) -> FloatArray:
        """The objective's coefficients."""
        return np.append(np.zeros(np.count_nonzero(self.is_allowed)), 1.0)

    @property
    def row_scales(self) -> FloatArray:
        """The size against which each inequality's violation is measured."""
        limits = self.problem.limits
        return np.append(np.ones(self.problem.objective_count), np.where(limits > 0, limits, 1))

    def build_inequalities(self) -> tuple["csr_array[np.float64]", FloatArray]:
        """Return the matrix and the upper bounds of the objective rows, then of the errors."""
        from scipy import sparse

        problem, (indices, actions) = self.problem, np.nonzero(self.is_allowed)
        masses = problem.compute_masses(np.arange(len(problem.table)), self.counts)
        # The expected sample size is the sum of the probabilities of continuing in each state.
        rows = [
            np.append(row[indices] * (actions == 0), -1.0)
            for row in problem.compute_objectives(masses)
        ]
        for action, (k, limit) in enumerate(
            zip(problem.hypotheses, problem.limits, strict=True), 1
        ):
            # Under a limit of 0 only the signs matter, and solvers drop tiny coefficients.
            row = masses[k] if limit else np.sign(masses[k])
            rows.append(np.append(row[indices] * ((actions > 0) & (actions != action)), 0.0))
        matrix = sparse.vstack([sparse.csr_array(row[None]) for row in rows], format="csr")
        return matrix, np.append(np.zeros(problem.objective_count), problem.limits)

    def build_equalities(self) -> tuple["csr_array[np.float64]", FloatArray]:
        """Return the matrix and the right-hand sides of outflow minus inflow in each state."""
        from scipy import sparse

        states, (indices, actions) = self.problem.states, np.nonzero(self.is_allowed)
        continuing = np.flatnonzero(actions == 0)
        successors, weights = states.compute_transitions(indices[continuing])
        rows = np.concatenate([indices, *successors])
        columns = np.append(np.arange(len(indices)), np.tile(continuing, states.symbol_count))
        entries = np.concatenate([np.ones(len(indices)), *-weights])
        shape = (states.state_count, len(indices) + 1)
        return sparse.csr_array((entries, (rows, columns)), shape), np.eye(1, shape[0])[0]

    def solve(self, backend: Backend, context: SolveContext) -> tuple[StoppingTable, Duals]:
        """Solve the program in a general solver, or raise NoSolutionError."""
        from scipy import sparse

        (rows, bounds), (flow_rows, inflows) = self.build_inequalities(), self.build_equalities()
        factors = backend.scaling.row_scale / self.row_scales
        # Every coefficient of a flow is a cost, so an outflow above the inflow never pays.
        matrix = sparse.vstack([sparse.diags_array(factors) @ rows, -flow_rows], "csr").tocoo()
        lp, zeros = GrowingLP(), np.zeros(len(self.costs))
        lp.add_columns(SparseMatrix.zeros(len(zeros), 0), self.costs, zeros, zeros + np.inf)
        entries = SparseMatrix(matrix.row, matrix.col, matrix.data, matrix.shape)
        lp.add_rows(entries, np.append(factors * bounds, -inflows))
        solution = backend.attach(lp, np.empty(0))(context, 0.0)
        if solution is None:
            raise NoSolutionError
        duals = Duals(
            *np.split(solution.duals[: len(factors)] * factors, [-len(self.problem.limits)])
        )
        x = np.where(solution.x > backend.scaling.primal_noise, solution.x, 0)
        return self.to_table(x, np.where(self.problem.limits > 0, duals.errors, np.inf)), duals

    def to_table(self, x: FloatArray, error_duals: FloatArray) -> StoppingTable:
        """Return the strategy with the flows in `x`. A state without flow stops."""
        flows = np.zeros(self.is_allowed.shape)
        flows[self.is_allowed] = np.maximum(x[:-1], 0)
        indices = np.flatnonzero(self.problem.is_stage)
        flows = flows[indices]
        # A solver's rounding must not give weight to a decision that a limit of 0 forbids.
        for decision in np.flatnonzero(self.problem.limits == 0):
            hypothesis = self.problem.hypotheses[[decision]]
            is_possible = self.problem.compute_masses(hypothesis, self.counts[:, indices])[0] > 0
            flows[is_possible, 1:] *= np.arange(len(error_duals)) == decision
        empty = np.flatnonzero(~flows.any(axis=1))
        masses = StateMasses(self.problem, SolveContext())
        flows[empty, 1 + masses.compute_decisions(error_duals, indices[empty])] = 1
        alpha = flows / flows.sum(axis=1, keepdims=True)
        return StoppingTable(self.problem.states, indices, alpha).drop_unreachable()
