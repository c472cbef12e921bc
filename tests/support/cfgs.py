"""Control-flow graphs for tests of inference."""

from samplecheck.model.code import Block, Cfg


def make_cfg(*successors, unlikely=()):
    """One tuple of successors for each block; `unlikely` lists edges."""
    return Cfg(
        tuple(
            Block(successors=tuple(targets), unlikely=frozenset(t for t in targets if (index, t) in unlikely))
            for index, targets in enumerate(successors)
        )
    )


def random_successors(rng, size):
    """Mostly forward edges, with self-loops, irreducible and endless loops, and unreachable blocks."""

    def target(block):
        if block + 1 < size and rng.random() < 0.8:
            return rng.randint(block + 1, min(block + 3, size - 1))
        return rng.randint(1, size - 1)

    degrees = [*rng.choices([0, 1, 2, 4], [1, 4, 7, 1], k=size - 1), rng.choice([0, 0, 0, 1])]
    return [tuple(target(block) for _ in range(degree)) for block, degree in enumerate(degrees)]


def structured_successors(rng, statements):
    """Of a function that has only `if`, `switch`, `while` and `do`, nested up to four deep."""
    successors = [[]]

    def after(*blocks):
        for block in blocks:
            successors[block].append(len(successors))
        successors.append([])
        return len(successors) - 1

    def code(block, count, depth):
        for _ in range(count if depth else 0):
            head, kind = after(block), rng.choice(["if", "switch", "while", "do"])
            arms = rng.randint(2, 4) if kind == "switch" else 1
            ends = [code(after(head), rng.randint(0, 2), depth - 1) for _ in range(arms)]
            if kind in ("while", "do"):
                successors[ends[0]].append(head)
            block = after(*{"if": [head, *ends], "while": [head]}.get(kind, ends))
        return block

    code(0, statements, 4)
    return successors


def ladder(size):
    """Each block leads to the next two, so that nothing is in series or in parallel."""
    return [*((block + 1, min(block + 2, size)) for block in range(size)), ()]


def random_samples(rng, size):
    return [rng.choice([None, None, 0, rng.randint(1, 20), rng.randint(1, 5000)]) for _ in range(size)]


def assert_conserved(cfg, weights):
    assert set(weights.edges) == set(cfg.graph.edges)
    assert min(weights.edges.values(), default=0) >= 0
    for block, weight in enumerate(weights.blocks):
        if block != cfg.entry:
            assert sum(weights.edges[edge] for edge in cfg.graph.in_edges(block)) == weight
        if cfg.blocks[block].successors:
            assert sum(weights.edges[edge] for edge in cfg.graph.out_edges(block)) == weight


def profi_cost(sampled, blocks):
    """What LLVM charges for moving the sampled weights to `blocks`."""
    cost = 0
    for index, (sample, weight) in enumerate(zip(sampled, blocks, strict=True)):
        if sample is not None:
            up, down = (40, 10) if index == 0 else (10 if sample else 11, 20)
            change = weight - (max(sample, 1) if index == 0 else sample)
            cost += change * up if change > 0 else -change * down
    return cost
