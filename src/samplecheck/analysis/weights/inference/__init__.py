"""From the sampled weights of some blocks to weights for every block and edge.

Importing this package imports networkx, which takes about 200 ms.
"""

from samplecheck.analysis.weights.inference.flow import BOUND_COSTS, PROFI_COSTS, Costs, Leeway, infer_flow
from samplecheck.analysis.weights.inference.propagation import propagate

__all__ = ["BOUND_COSTS", "PROFI_COSTS", "Costs", "Leeway", "infer_flow", "propagate"]
