import random

import pytest

from samplecheck.model.tables import ABSENT, PairTable


@pytest.mark.parametrize("ascending", [0, 1, 16, 500])
@pytest.mark.parametrize("searching", [False, True])
def test_it_behaves_like_a_dict_whenever_its_index_is_built(ascending, searching):
    rng = random.Random(ascending)
    pairs = [(rng.randrange(-30, 30), rng.randrange(-30, 30) << 32) for _ in range(2000)]
    table, rows = PairTable(), {}
    for step, pair in enumerate(sorted(set(pairs))[:ascending] + pairs):
        if searching and step >= ascending:
            assert table.find(*pair) == rows.get(pair, ABSENT)
        assert table.add(*pair) == rows.setdefault(pair, len(rows))
    assert list(zip(table.first, table.second, strict=True)) == list(rows)
