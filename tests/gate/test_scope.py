import pytest
from support.findings import function

from samplecheck import Status
from samplecheck.gate.scope import select

SORT = "_ZSt4sortIPiEvT_S1_"  # void std::sort<int*>(int*, int*)
INDEX = "_ZN3MapixEi"  # Map::operator[](int)
FUNCTIONS = [
    function("main", file="src/main.c", matched=1),
    function("inflate", file="../vendor/zlib/inflate.c", directory="/repo/build", matched=2),
    function(SORT, file="/usr/include/c++/12/bits/algo.h", matched=4),
    function(INDEX, file="src/map.h", matched=8),
    function("gone", file=None, directory=None, status=Status.MISSING, missing=16),
]


def choose(include=(), exclude=(), root="/repo"):
    return select(FUNCTIONS, include, exclude, root)


def kept(selection):
    return [f.name for f in FUNCTIONS if f.name not in selection.left_out]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("main", ["main"]),
        ("in*", ["inflate"]),
        (SORT, [SORT]),
        ("std::*", [SORT]),
        ("std::sort", [SORT]),
        ("void std::sort<int*>(int*, int*)", [SORT]),
        ("Map::operator[]", [INDEX]),
        ("*.h", [SORT, INDEX]),
        ("main.c", ["main"]),
        ("vendor/", ["inflate"]),
        ("vendor/*", ["inflate"]),
        ("./vendor", ["inflate"]),
        ("zlib/inflate.c", ["inflate"]),
        ("/repo/vendor", ["inflate"]),
        ("/usr/*", [SORT]),
        ("./zlib", []),
        ("vendor", []),
        ("repo/", []),
        ("build/", []),
    ],
)
def test_what_a_pattern_matches(pattern, names):
    selection = choose(exclude=[pattern])
    assert [f.name for f in FUNCTIONS if f.name in selection.left_out] == names
    assert [w.code for w in selection.warnings] == ([] if names else ["unused-pattern"])


def test_exclude_wins_and_what_is_left_out_is_counted():
    selection = choose(include=["main", "inflate"], exclude=["vendor/"])
    scope = selection.scope
    assert kept(selection) == ["main"]
    assert (scope.functions_left_out, scope.samples_left_out, scope.records_left_out) == (4, 30, 4)


def test_choosing_by_path_does_not_hide_deleted_functions():
    selection = choose(include=["src/"])
    assert kept(selection) == ["main", INDEX, "gone"]
    assert [(w.code, w.functions) for w in selection.warnings] == [("kept-without-source", ("gone",))]
    assert kept(choose(include=["src/"], exclude=["gone"])) == ["main", INDEX]


def test_a_path_that_matches_nothing_keeps_nothing():
    assert kept(choose(include=["source/"])) == []
