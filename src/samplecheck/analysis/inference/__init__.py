"""From the sampled weights of some blocks to weights for every block and edge.

Importing this package imports networkx, which takes about 200 ms.
"""

from samplecheck.analysis.inference.flow import PROFI_COSTS, Costs, infer_flow
from samplecheck.analysis.inference.propagation import MAX_ITERATIONS, propagate

__all__ = ["MAX_ITERATIONS", "PROFI_COSTS", "Costs", "infer_flow", "propagate"]
