import random

import pytest
from support.command import run
from support.fixtures import CALC, FIXTURES, SHAPES
from support.reports import codes, function, not_fresh, report

from samplecheck.errors import SamplecheckError
from samplecheck.profiles.remapping import MAX_SIZE, read_remapping


@pytest.fixture
def write(tmp_path):
    def write(rules):
        (tmp_path / "rules").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        return str(tmp_path / "rules")

    return write


@pytest.mark.parametrize(
    ("rules", "old", "new", "is_same"),
    [
        ("name 3old 3new\ntype i l", "_ZN3old1fEi", "_ZN3new1fEl", True),
        ("name 3old 3new", "_ZN3old1fEi", "_ZN3new1fEl", False),
        ("name 3old 3new", "old", "new", True),
        ("name 3old 3new", "old_one", "new_one", False),
        ("encoding 3old 3new", "old", "new", True),
        ("type i l", "_Z1fj", "_Z1fm", False),
        # The second parameter is a substitution, with another number on each side.
        ("type 1A N2ns1BE", "_Z1f1AS_", "_Z1fN2ns1BES0_", True),
        ("name N1a1bE 1c", "_ZN1x1a1b1fEv", "_ZN1x1c1fEv", False),
        ("name St NSt3__1E", "_ZSt4sortv", "_ZNSt3__14sortEv", True),
        ("name St NSt3__1E", "_Z1fSaIcE", "_Z1fNSt3__19allocatorIcEE", False),
        ("name N1a1AE N1b1BE", "_ZN1a1AC2Ev", "_ZN1b1BC2Ev", True),
        ("name N1a1AE N1b1BE", "_ZN1a1AD0Ev", "_ZN1b1BD2Ev", False),
        ("name 4xC1E 1y", "_ZN4xC1ED2Ev", "_ZN1yD2Ev", True),
        ("encoding N1A1fEv N1A1gEv", "_ZNK1A1fEv", "_ZNK1A1gEv", False),
        ("type N1a1XE 1Y\nname 1a 1b", "_Z1fN1b1XE", "_Z1f1Y", True),
    ],
)
def test_equivalence(write, rules, old, new, is_same):
    canonical = read_remapping(write(rules)).canonical
    assert (canonical(old) == canonical(new)) == is_same


@pytest.mark.parametrize("seed", range(5))
def test_equivalence_is_transitive_in_any_order(write, seed):
    lines = [f"name 3{letter}{n:02} 3{letter}{n + 1:02}" for letter in "ab" for n in range(20)]
    random.Random(seed).shuffle(lines)
    canonical = read_remapping(write("\n".join(lines))).canonical
    assert len({canonical(f"_ZN3{letter}{n:02}1fEv") for letter in "ab" for n in range(21)}) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(write, encoding):
    canonical = read_remapping(write("# é\r\n\r\n  name\t3old  3new \r\n".encode(encoding))).canonical
    assert canonical("old") == canonical("new")


@pytest.mark.parametrize(
    ("line", "cause", "remedy"),
    [
        ("name 3old", "expected a kind and two fragments", "name 3old 3new"),
        ("name 3old 3new # why", "expected a kind and two fragments", "line of its own"),
        ("names 3old 3new", "`names` is no kind", "`encoding`"),
        ("name old new", "`old` is not a mangled name", "`3foo`"),
        ("name 3old 3newi", "`3newi` is not a mangled name", "`3foo`"),
        ("type i 4Foo", "`4Foo` is not a mangled type", "`i` for int"),
        pytest.param("type i " + "P" * 8192 + "i", "exceeds 8192", "namespaces and types", id="long"),
        ("encoding _Z1fv _Z1gv", "not a mangled encoding", "leave out the `_Z`"),
    ],
)
def test_a_mistake_is_named(write, line, cause, remedy):
    with pytest.raises(SamplecheckError, match=f"rules: line 2: .*{cause}") as caught:
        read_remapping(write(f"# first\n{line}\n"))
    assert remedy in caught.value.remedy


def test_a_huge_file_is_refused(write):
    with pytest.raises(SamplecheckError, match="exceeds 4 MiB"):
        read_remapping(write(b"\n" * (MAX_SIZE + 1)))


def test_a_remapped_function_is_matched_and_so_are_calls_to_it(write):
    found = report("--remap", write("name 9parse_sum 16parse_expression"), CALC.profile, CALC.build("edited"))
    assert function(found, "parse_sum")["status"] == "fresh"
    assert function(found, "evaluate")["coverage"] == 100
    assert found["summary"]["samples"]["renamed"] == 0


def test_a_remapped_method(write):
    found = report("--remap", write("name 3hit 6reward"), SHAPES.profile, SHAPES.build("edited"))
    assert "geo::Scene::hit" not in not_fresh(found)


def test_an_md5_profile_cannot_be_remapped(write):
    profile = FIXTURES / "formats/lines-md5.extbinary"
    found = run("--format", "json", "--remap", write("name 1a 1b"), profile, CALC.build("release")).json
    assert "remapping-ignored" in codes(found)
