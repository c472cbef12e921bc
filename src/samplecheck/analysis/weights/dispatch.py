"""Takes dispatch blocks out of a graph's edges again, since they have no code to show."""

from collections import Counter
from collections.abc import Mapping

from samplecheck.model.code import Cfg

Edge = tuple[int, int]


def direct_edges(cfg: Cfg, edges: Mapping[Edge, int]) -> Counter[Edge]:
    """A profile does not say which jump leads to which target, so the heaviest of each are paired."""
    hubs = {index for index, block in enumerate(cfg.blocks) if block.is_dispatch}
    direct = Counter({edge: weight for edge, weight in edges.items() if hubs.isdisjoint(edge)})
    for hub in sorted(hubs):
        jumps = sorted((edges.get((source, hub), 0), source) for source in cfg.graph.predecessors(hub))
        targets = sorted((edges.get((hub, target), 0), target) for target in cfg.graph.successors(hub))
        while jumps and targets:
            (leaving, source), (arriving, target) = jumps.pop(), targets.pop()
            direct[source, target] += min(leaving, arriving)
            if leaving > arriving:
                jumps.append((leaving - arriving, source))
            elif arriving > leaving:
                targets.append((arriving - leaving, target))
    return direct
