import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.tables import ABSENT, ChildTable, PairTable, RowMap


@pytest.mark.parametrize("ascending", [0, 1, 16, 500])
@pytest.mark.parametrize("searching", [False, True])
def test_pairs_behave_like_a_dict_whenever_their_index_is_built(ascending, searching):
    rng = random.Random(ascending)
    pairs = [(rng.randrange(-30, 30), rng.randrange(-30, 30) << 32) for _ in range(2000)]
    table, rows = PairTable(), {}
    for step, pair in enumerate(sorted(set(pairs))[:ascending] + pairs):
        if searching and step >= ascending:
            assert table.find(*pair) == rows.get(pair, ABSENT)
        assert table.add(*pair) == rows.setdefault(pair, len(rows))
    assert list(zip(table.first, table.second, strict=True)) == list(rows)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_map_behaves_like_a_dict(seed):
    rng = random.Random(seed)
    table, rows = RowMap(), {}
    for _ in range(2000):
        key = rng.randrange(-40, 40) << rng.choice([0, 20, 32, 56])
        assert table.get(key) == rows.get(key, ABSENT)
        if key not in rows:
            table.add(key, rows.setdefault(key, len(rows)))


def grow_children(rng, parents):
    """Few parents have more children each than a chain holds."""
    table, rows = ChildTable(), {}
    for _ in range(3000):
        parent = rng.randrange(ABSENT, min(len(rows), parents))
        triple = (parent, rng.randrange(-1, 6), rng.randrange(-3, 3) << 32)
        assert table.find(*triple) == rows.get(triple, ABSENT)
        assert table.add(*triple) == rows.setdefault(triple, len(rows))
    return table, list(rows)


@pytest.mark.parametrize("parents", [0, 20, 3000])
def test_children_behave_like_a_dict(parents):
    table, triples = grow_children(random.Random(parents), parents)
    assert list(zip(table.parent, table.name, table.place, strict=True)) == triples


@pytest.mark.parametrize("parents", [0, 20, 3000])
def test_children_that_become_equal_keep_their_rows_and_the_first_is_found(parents):
    rng = random.Random(parents)
    table, triples = grow_children(rng, parents)
    moved = [(parent, name, rng.randrange(3)) for parent, name, _ in triples]
    other = table.with_places(vec[i64]([place for _, _, place in moved]))
    assert list(zip(other.parent, other.name, other.place, strict=True)) == moved
    assert [other.find(*triple) for triple in moved] == [moved.index(triple) for triple in moved]
