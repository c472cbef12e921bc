"""The network simplex. networkx has one too, but it took a second for one function of an interpreter."""

from math import isqrt
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT

ENDLESS: Final = 1 << 128
"""Stands for infinity. No sum of 64-bit counts comes near it."""

# In which direction the flow of an edge can change. It is 0 for an edge of the tree.
_EMPTY: Final = 1
_FULL: Final = -1
_IN_TREE: Final = 0


class Network:
    """Finds the cheapest flow that meets the demand of each node. All prices together must fit in 60 bits.

    The edges that are neither empty nor full form a tree. Each step sends flow around the cycle that one
    other edge closes, and exchanges that edge for the one which stops the flow.
    """

    def __init__(self, nodes: i64) -> None:
        self.demands = [0] * nodes
        self.flows: list[int] = []
        self._rooms: list[int] = []
        self._sources, self._targets = vec[i64](), vec[i64]()
        self._prices, self._states = vec[i64](), vec[i64]()
        # The root of the tree is a node of its own, after the others.
        self._root = nodes
        self._parents = vec[i64]([ABSENT] * (nodes + 1))
        self._parent_edges, self._first_children = self._parents[:], self._parents[:]
        self._next_siblings, self._previous_siblings = self._parents[:], self._parents[:]
        self._depths = vec[i64]([0] * (nodes + 1))
        self._potentials = self._depths[:]

    def add_edge(self, source: i64, target: i64, price: i64, room: int) -> None:
        self._sources, self._targets = append(self._sources, source), append(self._targets, target)
        self._prices, self._states = append(self._prices, price), append(self._states, _EMPTY)
        self._rooms.append(room)
        self.flows.append(0)

    def solve(self) -> None:
        """At first all demands are met through the root, at a price that no real path has."""
        edges: i64 = len(self.flows)
        penalty = 1 + sum([abs(int(price)) for price in self._prices])
        for node in range(self._root):
            demand = self.demands[node]
            source, target = (self._root, node) if demand > 0 else (node, self._root)
            self.add_edge(source, target, penalty, ENDLESS)
            self.flows[-1], self._states[edges + node] = abs(demand), _IN_TREE
            self._hang(node, self._root, edges + node)
            self._update_below(node)

        # The best edge of a batch enters. It is done when a whole round finds none.
        batch: i64 = isqrt(edges) + 1
        edge: i64 = 0
        unused: i64 = 0
        while unused < edges:
            best: i64 = ABSENT
            most: i64 = 0
            for _ in range(batch):
                edge = edge + 1 if edge + 1 < edges else 0
                drop = self._potentials[self._targets[edge]] - self._potentials[self._sources[edge]]
                gain = self._states[edge] * (drop - self._prices[edge])
                if gain > most:
                    best, most = edge, gain
            unused = unused + batch if best == ABSENT else 0
            if best != ABSENT:
                self._pivot(best)

    def _pivot(self, entering: i64) -> None:
        """The flow comes down the tree to `start`, takes the new edge, and goes up again from `end`."""
        start, end = self._sources[entering], self._targets[entering]
        if self._states[entering] == _FULL:
            start, end = end, start
        apex = self._common_ancestor(start, end)
        # Of the edges that stop the flow, the last on the way from the apex leaves, or steps could repeat.
        amount, cut, is_above_start = self._rooms[entering], i64(ABSENT), False
        node = start
        while node != apex:
            if (room := self._room(self._parent_edges[node], self._parents[node])) < amount:
                amount, cut, is_above_start = room, node, True
            node = self._parents[node]
        node = end
        while node != apex:
            if (room := self._room(self._parent_edges[node], node)) <= amount:
                amount, cut, is_above_start = room, node, False
            node = self._parents[node]
        if amount:
            self.flows[entering] += amount * int(self._states[entering])
            self._send_up(start, apex, -amount)
            self._send_up(end, apex, amount)
        leaving = entering if cut == ABSENT else self._parent_edges[cut]
        self._states[entering] = _IN_TREE
        self._states[leaving] = _FULL if self.flows[leaving] else _EMPTY
        if cut != ABSENT:
            inner, outer = (start, end) if is_above_start else (end, start)
            self._rehang(inner, outer, entering, cut)
            self._update_below(inner)

    def _common_ancestor(self, one: i64, other: i64) -> i64:
        while one != other:
            if self._depths[one] > self._depths[other]:
                one = self._parents[one]
            else:
                other = self._parents[other]
        return one

    def _room(self, edge: i64, start: i64) -> int:
        """For more flow from this end of the edge."""
        return self._rooms[edge] - self.flows[edge] if self._sources[edge] == start else self.flows[edge]

    def _send_up(self, node: i64, apex: i64, amount: int) -> None:
        while node != apex:
            edge = self._parent_edges[node]
            self.flows[edge] += amount if self._sources[edge] == node else -amount
            node = self._parents[node]

    def _rehang(self, node: i64, parent: i64, edge: i64, cut: i64) -> None:
        """Hangs the subtree of `cut` from a new parent by `node`. Between them, children become parents."""
        while parent != cut:
            above, edge_above = self._parents[node], self._parent_edges[node]
            before, after = self._previous_siblings[node], self._next_siblings[node]
            if before == ABSENT:
                self._first_children[above] = after
            else:
                self._next_siblings[before] = after
            if after != ABSENT:
                self._previous_siblings[after] = before
            self._hang(node, parent, edge)
            node, parent, edge = above, node, edge_above

    def _hang(self, node: i64, parent: i64, edge: i64) -> None:
        sibling = self._first_children[parent]
        self._parents[node], self._parent_edges[node] = parent, edge
        self._first_children[parent] = node
        self._previous_siblings[node], self._next_siblings[node] = ABSENT, sibling
        if sibling != ABSENT:
            self._previous_siblings[sibling] = node

    def _update_below(self, top: i64) -> None:
        """Along each edge of the tree, the potential rises by its price."""
        node = top
        while True:
            parent, edge = self._parents[node], self._parent_edges[node]
            price = self._prices[edge] if self._sources[edge] == parent else -self._prices[edge]
            self._potentials[node] = self._potentials[parent] + price
            self._depths[node] = self._depths[parent] + 1
            if self._first_children[node] != ABSENT:
                node = self._first_children[node]
                continue
            while node != top and self._next_siblings[node] == ABSENT:
                node = self._parents[node]
            if node == top:
                return
            node = self._next_siblings[node]
