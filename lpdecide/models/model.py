"""The statistical model: the probability of each observation in each class."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpdecide._common.validation import FloatArray, Names, as_read_only, format_names
from lpdecide.models.binning import Binning
from lpdecide.models.blocks import require_in_memory
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.dask_table import DaskTable, is_dask_array
from lpdecide.models.histogram import Bins, count_samples
from lpdecide.models.observation_space import HasObservationSpace, ObservationSpace
from lpdecide.models.parameter_grid import Parameters, expand_grids, name_points, validate_grids
from lpdecide.models.repetition import RepeatedSpace
from lpdecide.models.strategy import Seed, Strategy
from lpdecide.models.table import Table
from lpdecide.models.table_validation import MAX_ENTRIES as MAX_ENTRIES
from lpdecide.models.table_validation import (
    normalise_counts,
    validate_distributions,
    validate_table,
)

# These modules are imported on first use, so that a solve on a plain table starts sooner.
if TYPE_CHECKING:
    from lpdecide.models.densities import ImportanceSample
    from lpdecide.models.family import Family
    from lpdecide.models.grid_evaluation import GridEvaluation

_MAX_COPIED_BYTES = 1 << 27


class Model(HasObservationSpace):
    """The probability p(x | k) of each observation x in each class k, on a grid of any shape.

    Parameters
    ----------
    likelihood : array_like
        Of shape (K, *grid), or (K, Z, *grid) with `interventions`. Each class sums to 1 within
        1e-6 and is used as given. A memory-mapped table, or one over 128 MiB, is not copied and
        must not be changed while the model is in use. A Dask array stays where it is, and is read
        block by block on the active scheduler.
    classes : iterable, optional
        The name of each class. The default is 0 to K - 1.
    interventions : iterable, optional
        The name of each value of z, an unknown factor that changes the distribution of x.
    binning : Binning, optional
        Maps raw measurements to the grid.
    labels : array_like, optional
        The name of each observation of a grid with one axis.

    Attributes
    ----------
    class_fractions : ndarray or None
        Each class's fraction of the counts or samples that the model was built from: (K,).
    parameters : dict or None
        For a model from `from_family`, each parameter's value in each class: (K,).

    Raises
    ------
    ValueError
        If a class is not a distribution, or another argument does not fit the table's shape.

    Examples
    --------
    >>> Model([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]], classes=["healthy", "faulty"])
    Model(classes=["healthy", "faulty"], grid=(3,))
    """

    likelihood: NDArray[Any]
    classes: Names
    interventions: Names | None
    class_fractions: FloatArray | None = None
    parameters: Parameters | None = None
    _dask_table: DaskTable | None = None
    _family: "Family | None" = None
    _sample: "ImportanceSample | None" = None

    def __init__(
        self,
        likelihood: ArrayLike,
        classes: Iterable[Hashable] | None = None,
        interventions: Iterable[Hashable] | None = None,
        *,
        binning: Binning | None = None,
        labels: ArrayLike | None = None,
    ) -> None:
        array, self.classes, self.interventions = validate_table(
            likelihood, "likelihood", classes, interventions
        )
        grid = array.shape[1 if self.interventions is None else 2 :]
        self.space = ObservationSpace.from_arguments(grid, binning, labels)
        is_small = isinstance(array, np.ndarray) and array.nbytes <= _MAX_COPIED_BYTES
        if is_small and not isinstance(likelihood, np.memmap):
            array = np.array(array, dtype=np.float64, order="C")
        self._set_likelihood(array)
        validate_distributions(self.likelihood, self.table, self.classes, self.interventions)

    @classmethod
    def from_counts(
        cls,
        counts: ArrayLike,
        classes: Iterable[Hashable] | None = None,
        interventions: Iterable[Hashable] | None = None,
        *,
        smoothing: float = 0.0,
        binning: Binning | None = None,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Build the model whose classes are `counts + smoothing`, each scaled to sum to 1.

        Parameters
        ----------
        counts : array_like
            Non-negative counts or weights, shaped like the `likelihood` of `Model`.
        classes, interventions : iterable, optional
            As in `Model`.
        smoothing : float, default 0
            A pseudocount that is added to every entry.
        binning : Binning, optional
            As in `Model`.
        labels : array_like, optional
            As in `Model`.

        Returns
        -------
        Model
            Its `class_fractions` are those of `counts`.

        Raises
        ------
        ValueError
            If a count is negative or not finite, or a class has none.

        Examples
        --------
        >>> model = Model.from_counts([[60, 20], [5, 15]])
        >>> model.likelihood[0], model.class_fractions
        (array([0.75, 0.25]), array([0.8, 0.2]))
        """
        array, classes, interventions = validate_table(counts, "counts", classes, interventions)
        likelihood, class_fractions = normalise_counts(array, smoothing, classes, interventions)
        grid = array.shape[1 if interventions is None else 2 :]
        space = ObservationSpace.from_arguments(grid, binning, labels)
        model = cls._from_validated(likelihood, classes, space, interventions)
        model.class_fractions = None if class_fractions is None else as_read_only(class_fractions)
        return model

    @classmethod
    def from_samples(
        cls,
        x: Any,
        y: Any,
        classes: Iterable[Hashable] | None = None,
        *,
        bins: Bins = None,
        smoothing: float = 0.0,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build the histogram of each class's samples. Its strategies decide on raw measurements.

        Parameters
        ----------
        x : array_like, DataFrame or dict
            The measurements, of shape (n,) or (n, axes).
        y : array_like
            The class of each row.
        classes : iterable, optional
            The order of the classes. By default they are sorted.
        bins : int, array_like, "categories", list, dict or Binning, optional
            A number of bins of about equal mass, a list of inner edges, or "categories": for all
            axes, or in a list or dict with one entry for each. By default, text and a few integers
            get a bin for each value, and other numbers a bin count that grows with n.
        smoothing : float, default 0
            A pseudocount that is added to every bin.
        sample_weight : array_like, optional
            How many times each row counts.

        Returns
        -------
        Model
            Its `class_fractions` are those of the sample.

        Raises
        ------
        ValueError
            If a value is missing, or the grid would have over 10 million bins.

        Examples
        --------
        >>> heat, state = [55.0, 61.0, 58.0, 70.0], ["ok", "ok", "ok", "fault"]
        >>> Model.from_samples(heat, state, bins=[60, 65])
        Model(classes=["fault", "ok"], grid=(3,))
        """
        counts, classes, binning = count_samples(x, y, classes, bins, sample_weight)
        return cls.from_counts(counts, classes, smoothing=smoothing, binning=binning)

    @classmethod
    def from_distributions(
        cls,
        distributions: Iterable[Any] | Mapping[Any, Any],
        classes: Iterable[Hashable] | None = None,
        *,
        cells: int | None = None,
    ) -> Self:
        """Bin one-dimensional distributions. Its strategies decide on raw measurements.

        Parameters
        ----------
        distributions : list or dict
            A frozen scipy.stats distribution for each class, or `{class: distribution}`.
        classes : iterable, optional
            The names of a list's classes, or the order of a dict's.
        cells : int, optional
            The approximate number of bins. The default is 10,000 per class, up to 200,000.

        Returns
        -------
        Model
            The exact mass of each bin, tails included.

        Raises
        ------
        TypeError
            If a class is not a frozen one-dimensional distribution.
        ValueError
            If its parameters are invalid, or `cells` is out of range.

        Examples
        --------
        >>> from scipy import stats
        >>> Model.from_distributions({"low": stats.norm(0), "high": stats.norm(2)}, cells=100)
        Model(classes=["low", "high"], grid=(100,))
        """
        from lpdecide.models.distributions.discretisation import discretise_distributions

        masses, classes, binning = discretise_distributions(distributions, classes, cells)
        return cls._from_validated(masses, classes, ObservationSpace(binning.grid, binning))

    @classmethod
    def from_family(
        cls,
        family: Callable[..., Any],
        parameters: Mapping[str, ArrayLike],
        cells: int | Sequence[int | None] | None = None,
    ) -> Self:
        """Build a class for each point of a grid of parameters.

        Parameters
        ----------
        family : callable
            Is called by keyword, with each parameter's value in each class as an array (K,). It
            returns a one-dimensional scipy.stats distribution with such arrays as parameters, or a
            tuple or dict of them for independent measurements.
        parameters : dict
            The grid of each parameter. The classes are all combinations, and the last parameter
            varies fastest. A class is named by its value, or by the tuple of its values.
        cells : int or list, optional
            The approximate number of bins of each measurement. By default, an integer measurement
            has a bin for each value, and a continuous one has 1,000 bins, or fewer among several.

        Returns
        -------
        Model
            The exact mass of each bin, tails included. Its strategies decide on raw measurements.

        Raises
        ------
        TypeError
            If `family` does not return distributions.
        ValueError
            If their parameters are invalid or have another shape, or if the grid has over
            2 million points or the table over 1e9 entries.

        Examples
        --------
        >>> from scipy import stats
        >>> grids = {"p": [0.2, 0.5], "q": [0.1, 0.4, 0.7]}
        >>> model = Model.from_family(lambda p, q: (stats.binom(9, p), stats.binom(4, q)), grids)
        >>> model.grid, model.classes[1], model.parameters["p"]
        ((10, 5), (0.2, 0.4), array([0.2, 0.2, 0.2, 0.5, 0.5, 0.5]))
        """
        from lpdecide.models.family import Family, build_family_table

        if not callable(family):
            raise TypeError(
                f"family must be a function of the parameters, not {type(family).__name__}. "
                "For example, pass lambda p: scipy.stats.binom(10, p)."
            )
        definition = Family(family, validate_grids(parameters))
        points = expand_grids(definition.grids)
        table, binning = build_family_table(definition, points, cells)
        space = ObservationSpace(binning.grid, binning)
        model = cls._from_validated(table, name_points(points), space)
        model.parameters, model._family = points, definition
        return model

    @classmethod
    def from_densities(
        cls, distributions: Iterable[Any] | Mapping[Any, Any], draws: int = 100_000, rng: Seed = 0
    ) -> Self:
        """Approximate densities in any dimension by importance sampling from their mixture.

        Parameters
        ----------
        distributions : list or dict
            For each class, an object with `logpdf(x)` and `rvs(size, random_state)`, such as a
            frozen scipy.stats distribution. A dict names the classes.
        draws : int, default 100_000
            The number of observations, of which each class draws an equal share.
        rng : int or numpy.random.Generator, default 0
            The source of the draws.

        Returns
        -------
        Model
            Its observations are `model.draws`. Its strategies decide on new points, by the Bayes
            rule at the optimal duals, and its results have a Monte Carlo standard error.

        Raises
        ------
        TypeError
            If a class has no density.
        ValueError
            If the classes differ in dimension, a density is NaN or does not match its draws, or the
            table would have over 1e9 entries.

        Examples
        --------
        >>> from scipy.stats import multivariate_normal
        >>> classes = {"left": multivariate_normal([0, 0]), "right": multivariate_normal([2, 0])}
        >>> Model.from_densities(classes, draws=1000).draws.shape
        (1000, 2)
        """
        from lpdecide.models.densities import draw_importance_sample
        from lpdecide.models.distributions.discretisation import name_distributions

        sources, classes = name_distributions(distributions, None)
        sample, table = draw_importance_sample(sources, classes, draws, rng)
        model = cls._from_validated(table, classes, ObservationSpace(table.shape[1:]))
        model._sample = sample
        return model

    def repeat(self, count: int) -> Self:
        """Build the model of `count` i.i.d. observations, reduced to how often each value occurs.

        Parameters
        ----------
        count : int
            The number of observations. An intervention is the same for all of them.

        Returns
        -------
        Model
            Its observations are the count vectors; with two values, the index is the count of the
            second. Its strategies decide on raw sequences, of shape (n, count).

        Raises
        ------
        ValueError
            If there would be over 20 million count vectors, or over 1e9 entries in the table.

        Examples
        --------
        >>> Model([[0.5, 0.5], [0.9, 0.1]]).repeat(2).likelihood
        array([[0.25, 0.5 , 0.25],
               [0.81, 0.18, 0.01]])
        """
        if isinstance(self.space, RepeatedSpace):
            raise ValueError(
                f"the model is already repeated {self.space.count} times. Call repeat once, on "
                "the model of one observation, with the total count."
            )
        if self._sample is not None:
            raise ValueError(
                "a model from from_densities cannot be repeated, because its observations are "
                "draws. Pass the joint density of all count observations to from_densities."
            )
        space = RepeatedSpace.from_base(self.space, count, len(self.table))
        table = space.compute_table(require_in_memory(self.table, "repeat"))
        model = self._from_validated(table, self.classes, space, self.interventions)
        model.class_fractions, model.parameters = self.class_fractions, self.parameters
        model._family = self._family
        return model

    def evaluate(
        self, strategy: Strategy | ArrayLike, parameters: Mapping[str, ArrayLike]
    ) -> "GridEvaluation":
        """Evaluate a strategy on another grid of a family's parameters, usually a finer one.

        Parameters
        ----------
        strategy : Strategy or array_like
            A result's strategy, or a table alpha of shape (*grid, D).
        parameters : dict
            The new grid of each parameter. One that is omitted keeps its grid.

        Returns
        -------
        GridEvaluation
            The exact probability of each decision at each point.

        Raises
        ------
        ValueError
            If the model is not from `from_family`, or `strategy` is for other measurements.

        Examples
        --------
        >>> from scipy import stats
        >>> model = Model.from_family(lambda p: stats.binom(2, p), {"p": [0.1, 0.9]})
        >>> model.evaluate([[1, 0], [1, 0], [0, 1]], {"p": [0.1, 0.5, 0.9]}).probabilities(1)
        array([0.01, 0.25, 0.81])
        """
        from lpdecide.models.grid_evaluation import evaluate_on_grid

        if self._family is None:
            raise ValueError(
                "the model has no parameters to vary. Build it with Model.from_family, or use "
                "lpdecide.check to evaluate a strategy on another model."
            )
        provided: Any = getattr(strategy, "strategy", strategy)
        strategy = provided if isinstance(provided, Strategy) else Strategy(provided)
        return evaluate_on_grid(self._family, self.space, strategy, parameters)

    @property
    def draws(self) -> FloatArray | None:
        """For a model from `from_densities`, the point that each observation stands for."""
        return None if self._sample is None else self._sample.draws

    @property
    def notes(self) -> tuple[str, ...]:
        """The lines that a printed result adds, to say what its certificate covers."""
        if self._family is not None:
            return (
                f"The guarantee is for the grid of {len(self.classes):,} parameter points. "
                "Check a finer one with result.evaluate(parameters).",
            )
        if self._sample is not None:
            return (f"The guarantee is for the {self.grid[0]:,} importance-sampled draws.",)
        return ()

    @property
    def table(self) -> Table:
        """The likelihood with a row for each class and intervention, and the grid flattened."""
        return self._dask_table or self.likelihood.reshape(-1, prod(self.grid))

    def marginalise_observations(self) -> "Model":
        """Return the model with the same classes and a single observation: no information."""
        table, space = np.ones((len(self.table), 1)), ObservationSpace((1,))
        model = Model._from_validated(table, self.classes, space, self.interventions)
        model.class_fractions, model.parameters = self.class_fractions, self.parameters
        return model

    def build_strategy(
        self,
        compact: CompactStrategy,
        decisions: Names,
        loss: FloatArray,
        get_default_decision: Callable[[], int] | None = None,
    ) -> Strategy:
        """Build the `Strategy` of a solver's result, which decides on this model's observations.

        `loss` (rows of `table`, decisions) is the Bayes loss at the optimal duals, and
        `get_default_decision` returns the decision for an observation that no class produces.
        """
        if self._sample is None:
            return Strategy.from_compact(compact, decisions, self.space)
        from lpdecide.models.density_strategy import DensityStrategy

        default = get_default_decision() if get_default_decision else int(loss.sum(axis=0).argmin())
        return DensityStrategy.from_solution(
            self._sample, self.table, compact, decisions, loss, default
        )

    def compute_standard_error(self, strategy: Strategy) -> float | None:
        """Return the Monte Carlo standard error of a result's value, or None for an exact model."""
        if self._sample is None:
            return None
        from lpdecide.models.density_strategy import DensityStrategy

        if not isinstance(strategy, DensityStrategy):
            return None
        return self._sample.compute_standard_error(strategy.compute_influences(self.table))

    def __repr__(self) -> str:
        interventions = (
            self.interventions and f"interventions=[{format_names(self.interventions)}], "
        )
        return (
            f"Model(classes=[{format_names(self.classes)}], {interventions or ''}grid={self.grid})"
        )

    @classmethod
    def _from_validated(
        cls,
        table: FloatArray,
        classes: Names,
        space: ObservationSpace,
        interventions: Names | None = None,
    ) -> Self:
        """Wrap a table that a constructor has computed, with no copy and no further pass."""
        model = cls.__new__(cls)
        model.classes, model.interventions, model.space = classes, interventions, space
        model._set_likelihood(table)
        return model

    def _set_likelihood(self, array: NDArray[Any]) -> None:
        row_shape = [len(names) for names in (self.classes, self.interventions) if names]
        if is_dask_array(array):
            self.likelihood, self._dask_table = array, DaskTable(array, prod(row_shape))
        else:
            # An array that cannot be viewed as rows is copied here, not on every use of `table`.
            rows = array.reshape(prod(row_shape), -1)
            self.likelihood = as_read_only(rows.reshape(*row_shape, *self.grid))
