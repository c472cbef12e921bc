"""LLVM's weight propagation, step for step. Its result need not conserve flow.

Dominators, post-dominators and natural loops are defined as LLVM defines them.
"""

from collections.abc import Sequence

import networkx as nx

from samplecheck.model.code import Cfg, Edge, Weights
from samplecheck.results.explain import MAX_PROPAGATE_ITERATIONS

_VIRTUAL_EXIT = -1


def propagate(
    cfg: Cfg, sampled: Sequence[int | None], head_samples: int, max_iterations: int = MAX_PROPAGATE_ITERATIONS
) -> Weights:
    """`sampled` has one weight for each block, None where it is unknown.

    As in LLVM, the entry block weighs `head_samples + 1` whatever was sampled in it, and the three
    phases share `max_iterations` sweeps.
    """
    if all(weight is None for weight in sampled):
        return Weights((0,) * len(cfg.blocks), dict.fromkeys(cfg.graph.edges, 0))
    state = _Propagation(cfg, sampled, head_samples)
    sweeps = iter(range(max_iterations))

    def run_phase(settle_blocks: bool) -> None:
        for _ in sweeps:
            if not state.sweep(settle_blocks):
                break

    run_phase(settle_blocks=False)
    state.known_edges.clear()
    run_phase(settle_blocks=False)
    run_phase(settle_blocks=True)
    return Weights(tuple(state.weights[leader] for leader in state.leaders), state.edges)


def _class_leaders(cfg: Cfg, dominators: "nx.DiGraph[int]", loops: dict[int, int]) -> list[int]:
    """For each block, the first of those that must run equally often."""
    post_dominators = _immediate_post_dominators(cfg)
    # Blocks that dominate and post-dominate one another form a chain in both trees.
    chains = {cfg.entry: cfg.entry}
    for parent, block in nx.dfs_edges(dominators, cfg.entry):
        chains[block] = chains[parent] if post_dominators[parent] == block else block
    leaders = list(range(len(cfg.blocks)))
    first: dict[tuple[int, int | None], int] = {}
    for block, chain in chains.items():
        leaders[block] = first.setdefault((chain, loops.get(block)), block)
    return leaders


class _Propagation:
    """A class of blocks keeps its weight at the index of its leader."""

    def __init__(self, cfg: Cfg, sampled: Sequence[int | None], head_samples: int) -> None:
        graph = cfg.graph
        dominators = _dominator_tree(cfg)
        loops = _innermost_loops(cfg, dominators)
        self.leaders = _class_leaders(cfg, dominators, loops)
        self.edges: dict[Edge, int] = dict.fromkeys(graph.edges, 0)
        self.known_edges: set[Edge] = set()
        self._sides = [(list(graph.in_edges(block)), list(graph.out_edges(block))) for block in graph]

        self.weights = [0] * len(cfg.blocks)
        self._known: set[int] = set()
        for leader, weight in zip(self.leaders, sampled, strict=True):
            if weight is not None:
                self._known.add(leader)
                self.weights[leader] = max(self.weights[leader], weight)
        self.weights[cfg.entry] = head_samples + 1
        # A header leads its class, because it dominates the rest of its loop.
        for block, header in loops.items():
            self.weights[header] = max(self.weights[header], self.weights[self.leaders[block]])

    def sweep(self, settle_blocks: bool) -> bool:
        """Visit each block's in-edges, then its out-edges. Return whether anything changed."""
        changed = False
        for block, (incoming, outgoing) in enumerate(self._sides):
            leader = self.leaders[block]
            for side in (incoming, outgoing):
                total = sum(self.edges[edge] for edge in side if edge in self.known_edges)
                changed |= self._balance(block, side, total, side is incoming)
                if settle_blocks and total > 0 and leader not in self._known:
                    self._known.add(leader)
                    self.weights[leader] = total
                    changed = True
        return changed

    def _balance(self, block: int, side: list[Edge], total: int, incoming: bool) -> bool:
        leader = self.leaders[block]
        weight = self.weights[leader]
        unknown = [edge for edge in side if edge not in self.known_edges]
        if leader not in self._known:
            if unknown or total <= weight:
                return False
            self.weights[leader] = total
        elif not unknown:
            if len(side) != 1 or total >= weight:
                return False
            self.edges[side[0]] = weight
        elif len(unknown) == 1:
            source, target = unknown[0]
            other = self.leaders[source if incoming else target]
            rest = max(weight - total, 0)
            self._set(unknown[0], min(rest, self.weights[other]) if other in self._known else rest)
        elif weight == 0:
            for edge in side:
                self._set(edge, 0)
            return False  # LLVM does not count this as a change.
        elif incoming and (block, block) in self.edges:
            self._set((block, block), max(weight - total, 0))
        else:
            return False
        return True

    def _set(self, edge: Edge, weight: int) -> None:
        self.edges[edge] = weight
        self.known_edges.add(edge)


def _dominator_tree(cfg: Cfg) -> "nx.DiGraph[int]":
    """Edges lead from a block to those it immediately dominates. Unreachable blocks are left out."""
    tree: nx.DiGraph[int] = nx.DiGraph()
    tree.add_node(cfg.entry)
    parents = nx.immediate_dominators(cfg.graph, cfg.entry)
    tree.add_edges_from((parent, block) for block, parent in parents.items() if block != cfg.entry)
    return tree


def _immediate_post_dominators(cfg: Cfg) -> dict[int, int]:
    """A block that no other post-dominates maps to a negative number."""
    reverse = cfg.graph.reverse()
    exits = [block for block, degree in cfg.graph.out_degree if degree == 0]
    reverse.add_node(_VIRTUAL_EXIT)
    reverse.add_edges_from((_VIRTUAL_EXIT, block) for block in exits)
    endless = set(cfg.graph) - nx.descendants(reverse, _VIRTUAL_EXIT)
    if endless:
        reverse.add_edges_from((_VIRTUAL_EXIT, block) for block in _endless_loop_exits(cfg, endless))
    return dict(nx.immediate_dominators(reverse, _VIRTUAL_EXIT))


def _endless_loop_exits(cfg: Cfg, endless: set[int]) -> list[int]:
    """The block of each endless loop that LLVM treats as its exit: the last that a search meets."""
    graph = cfg.graph
    pending = set(endless)
    furthest_blocks = []
    for start in sorted(endless):
        if start not in pending:
            continue
        *_, furthest = nx.dfs_preorder_nodes(graph, start, sort_neighbors=lambda b: sorted(b, reverse=True))
        furthest_blocks.append(furthest)
        pending -= nx.ancestors(graph.subgraph(pending), furthest) | {furthest}
    inescapable: set[int] = set().union(*nx.attracting_components(nx.DiGraph(graph.subgraph(endless))))
    return [block for block in furthest_blocks if block in inescapable]


def _innermost_loops(cfg: Cfg, dominators: "nx.DiGraph[int]") -> dict[int, int]:
    """The header of each block's innermost natural loop. A cycle with several entries is no loop."""
    preorder = list(nx.dfs_preorder_nodes(dominators, cfg.entry))
    number = {block: index for index, block in enumerate(preorder)}
    last_dominated: dict[int, int] = {}
    headers: dict[int, int] = {}
    # A finished loop acts as one block, its header, in the search for the loops around it.
    merged: dict[int, int] = {}

    def outermost(block: int) -> int:
        path = []
        while block in merged:
            path.append(block)
            block = merged[block]
        merged.update(dict.fromkeys(path, block))
        return block

    for header in reversed(preorder):
        first = number[header]
        last = last_dominated[header] = max((last_dominated[b] for b in dominators[header]), default=first)
        stack = [block for block in cfg.graph.pred[header] if first <= number.get(block, -1) <= last]
        if stack:
            headers[header] = header
        while stack:
            block = outermost(stack.pop())
            if block != header and block in number:
                headers.setdefault(block, header)
                merged[block] = header
                stack.extend(cfg.graph.pred[block])
    return headers
