"""Dominators, post-dominators and natural loops, defined as LLVM defines them."""

import networkx as nx

from samplecheck.model.code import Cfg

_VIRTUAL_EXIT = -1


def dominator_tree(cfg: Cfg) -> "nx.DiGraph[int]":
    """Edges lead from a block to those it immediately dominates. Unreachable blocks are left out."""
    tree: nx.DiGraph[int] = nx.DiGraph()
    tree.add_node(cfg.entry)
    parents = nx.immediate_dominators(cfg.graph, cfg.entry)
    tree.add_edges_from((parent, block) for block, parent in parents.items() if block != cfg.entry)
    return tree


def immediate_post_dominators(cfg: Cfg) -> dict[int, int]:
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


def innermost_loops(cfg: Cfg, dominators: "nx.DiGraph[int]") -> dict[int, int]:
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
