"""What every solver returns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy

Status: TypeAlias = Literal["optimal", "stalled"]


@dataclass(frozen=True, eq=False)
class Solution:
    """A strategy, and the duals that should prove it optimal. The certificate trusts neither."""

    strategy: CompactStrategy
    duals: FloatArray  # (rows of the program,): 1 for the objective, then each row's multiplier
    status: Status = "optimal"  # "stalled" if it stopped short of its target gap


class NoSolutionError(Exception):
    """A solver found no feasible strategy. That none exists is not yet proved."""


class UnboundedDualError(NoSolutionError):
    """A direction raises the lower bound without end, so phase one would find nothing either."""
