import pytest
from support.profile_files import contents, gcov, read_bytes, recorded
from support.writing import (
    FLAVOURS,
    edited_text,
    flavoured_text,
    random_edits,
    renaming,
    summed,
    sums,
    written,
)

from samplecheck.model.edit import DROP, Edits, edit_profile
from samplecheck.model.location import offset_of, pack
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.summary import summarise


def edit(profile, records=(), sites=(), names=()):
    """`records` and `sites` take an offset to another, or to None, in every instance."""
    edits = Edits(profile)
    for column, moves in ((edits.record_location, dict(records)), (edits.instance_site, dict(sites))):
        for row, location in enumerate(list(column)):
            offset = moves.get(offset_of(location), offset_of(location))
            column[row] = DROP if offset is None else pack(offset, location)
    edits.names = [dict(names).get(name, name) for name in edits.names]
    return edit_profile(profile, edits)


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("seed", range(3))
def test_moves_and_renames_add_up_as_repeated_lines_do(tmp_path, seed, flavour):
    profile = read_bytes(tmp_path, flavoured_text(seed, flavour))
    before = written(profile)
    edits = random_edits(profile, seed, drops=False)
    edits.names = list(map(renaming(profile, seed).get, edits.names))
    after = written(edit_profile(profile, edits))
    assert after == written(read_bytes(tmp_path, edited_text(profile, edits))) != before
    assert written(profile) == before


@pytest.mark.parametrize("seed", range(6))
def test_totals_that_are_sums_stay_sums(tmp_path, seed):
    profile = summed(tmp_path, seed)
    edited = edit_profile(profile, random_edits(profile, seed, drops=True))
    assert list(edited.instance_total) == sums(edited)
    assert summarise(edited).samples < summarise(profile).samples


WEIGHED = "f:1000:7\n 1: 30\n 2: 10 g:10\n 3: g:400\n  4: 50\n  5: 50\n 6: h:200\n  7: 1\n"


@pytest.mark.parametrize(
    ("text", "changes", "totals"),
    [
        (WEIGHED, {"records": {1: 9}, "sites": {3: 8}}, [1000, 400, 200]),
        (WEIGHED, {"records": {2: None}}, [900, 400, 200]),
        (WEIGHED, {"records": {4: None}}, [800, 200, 200]),
        (WEIGHED, {"sites": {3: None}}, [600, 200]),
        ("f:10:0\n 1: 50\n 2: g:50\n  3: 50\n", {"sites": {2: None}}, [5]),
        ("f:1:0\n 1: 1\n 2: 99\n", {"records": {2: None}}, [1]),
        (f"f:{2**64 - 2}:0\n 1: 5\n 2: 5\n", {"records": {2: None}}, [2**63 - 1]),
    ],
)
def test_other_totals_shrink_in_proportion(tmp_path, text, changes, totals):
    assert list(edit(read_bytes(tmp_path, text), **changes).instance_total) == totals


def test_a_context_loses_only_its_own_samples(tmp_path):
    text = "[f]:80:1\n 1: 4\n[f:2 @ g]:60:2\n 3: 1\n 4: 2\n[f:5 @ g:6 @ h]:7:3\n 1: 7\n"
    edited = edit(read_bytes(tmp_path, text), records={4: None}, sites={2: 9, 5: None})
    assert written(edited) == b"[f]:80:1\n 1: 4\n[f:9 @ g]:20:2\n 3: 1\n"


@pytest.mark.parametrize(
    ("changes", "offsets"),
    [
        ({"records": {2: 5}, "sites": {2: 6}}, [5]),
        ({"records": {2: None}, "sites": {2: 6}}, [6]),
        ({"records": {2: None}, "sites": {2: None}}, []),
    ],
)
def test_vtables_follow_their_record_or_else_their_call_site(changes, offsets):
    edited = edit(recorded("vtables.txt"), **changes)
    assert [offset_of(location) for _, location in edited.vtables] == offsets


def test_a_rename_reaches_the_symbol_list():
    profile = recorded("lines-partial.extbinary")
    assert "main" in profile.symbols
    assert edit(profile, names={"main": "start"}).symbols == [
        "start" if symbol == "main" else symbol for symbol in profile.symbols
    ]


@pytest.mark.parametrize(("new", "symbol"), [("start", "start"), (str(name_hash("start")), "main")])
def test_a_hashed_name_is_replaced_by_a_hash_or_a_plain_name(new, symbol):
    profile = recorded("lines-md5.extbinary")
    profile.symbols = ["main"]
    edited = edit(profile, names={str(name_hash("main")): new})
    assert contents(edited) == contents(edit(recorded("lines.txt"), names={"main": "start"}), hashed=True)
    assert edited.symbols == [symbol]


def test_namesakes_in_gcov_3_become_one_only_in_one_file(tmp_path):
    source = read_bytes(tmp_path, "f:1:0\n 1: 1\ng:2:0\n 1: 2\nh:4:0\n 1: 4\n")
    source.name_files = {0: "a.c", 1: "b.c", 2: "c.c"}
    profile = read_bytes(tmp_path, gcov(source, 3))
    profile.timestamps = {0: 5, 1: 8, 2: 7}
    edits = Edits(profile)
    edits.names = ["", "f", "f", "f"]
    edits.name_files[3] = "b.c"
    edited = read_bytes(tmp_path, written(edit_profile(profile, edits)))
    assert [edited.name_files[name] for name in edited.instance_name] == ["a.c", "b.c"]
    assert (list(edited.record_count), edited.timestamps) == ([1, 6], {0: 5, 1: 7})
