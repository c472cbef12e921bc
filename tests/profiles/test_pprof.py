"""Go's two profile formats. What `go tool preprofile` said about the fixture is recorded beside it."""

import gzip
import random
from dataclasses import replace

import pytest
from support.go import GO, PROFILE, RELEASE, TEXT, edges_in_text, edges_of, write_edges

import samplecheck
from samplecheck.errors import SamplecheckError
from samplecheck.model.stacks import StackFrame, StackFunction, StackLocation, Stacks
from samplecheck.profiles.pprof import decode
from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.writer import write_profile

PLAIN = gzip.decompress(PROFILE.read_bytes())
EDGES = edges_in_text(TEXT.read_text())


def saved(tmp_path, data):
    (tmp_path / "profile").write_bytes(data)
    return tmp_path / "profile"


def refusal(tmp_path, data):
    with pytest.raises(SamplecheckError) as caught:
        read_profile(str(saved(tmp_path, data)))
    assert caught.value.path == str(tmp_path / "profile")
    return caught.value


def test_every_form_gives_the_edges_of_preprofile(tmp_path):
    assert edges_of(PROFILE) == edges_of(saved(tmp_path, PLAIN)) == edges_of(TEXT) == EDGES


def test_each_edge_is_one_record():
    assert sorted(read_profile(str(PROFILE)).record_count) == sorted(EDGES.values())


def test_only_two_locations_count_and_a_pair_counts_once():
    functions = {number: StackFunction(name, 10) for number, name in enumerate("abc", 1)}
    a, b, c = (StackFrame(number, 10 + number) for number in (1, 2, 3))
    locations = {1: StackLocation(64, [a, b, a, b]), 2: StackLocation(80, [c]), 3: StackLocation(96, [c])}
    stacks = Stacks(functions, locations, [((1, 2, 3), 5), ((2, 2), 7), ((2, 3), 1)])
    assert stacks.edges() == {("b", 2, "a"): 5, ("a", 1, "b"): 5, ("c", 3, "b"): 5, ("c", 3, "c"): 1}


def test_a_heap_profile_is_refused(tmp_path):
    error = refusal(tmp_path, (GO / "heap.pprof").read_bytes())
    assert "heap profile" in error.cause and "CPU profile" in error.remedy


def test_a_profile_without_start_lines_is_unreadable(tmp_path):
    message = decode(PLAIN)
    for function in message.functions:
        function.start_line = 0
    message.functions.add(id=9999, start_line=1)  # no sample leads to it
    result = samplecheck.check(saved(tmp_path, message.SerializeToString()), RELEASE)
    assert result.verdict == "fail" and "on which line its functions start" in result.reasons[0].message


def test_one_absent_start_line_is_a_warning(tmp_path):
    message = decode(PLAIN)
    next(one for one in message.functions if message.strings[one.name] == b"main.settle").start_line = 0
    [warning] = read_profile(str(saved(tmp_path, message.SerializeToString()))).warnings
    assert (warning.code, warning.functions) == ("no-start-line", ("main.settle",))


@pytest.mark.parametrize(
    ("damage", "position", "cause"),
    [
        (lambda message: message.samples[1].stack.append(9999), "sample 2", "no location 9999"),
        (lambda message: message.samples[0].values.append(1), "sample 1", "3 values for 2 types"),
        (lambda message: message.samples.add(values=[-1, -1]), "sample ", "negative"),
        (lambda message: message.locations.add(id=1), "location 1", "used twice"),
        (lambda message: message.locations[0].frames.add(function=9999), "location ", "no function 9999"),
        (lambda message: message.functions.add(id=9999, name=9999), "function 9999", "no string 9999"),
        (lambda message: message.ClearField("strings"), "string 0", "table of strings"),
    ],
)
def test_damage_is_told_with_its_place(tmp_path, damage, position, cause):
    damage(message := decode(PLAIN))
    error = refusal(tmp_path, message.SerializeToString())
    assert error.position.startswith(position) and cause in error.cause


def test_a_cut_is_told_with_its_offset(tmp_path):
    error = refusal(tmp_path, PLAIN[:-3])
    assert error.position.startswith("offset 0x") and "ends early" in error.cause


@pytest.mark.parametrize(
    ("save", "warns"),
    [
        (lambda text: text.replace("\n", "\r\n").encode(), False),
        (lambda text: text.rstrip().encode(), False),
        (lambda text: text.encode("utf-8-sig"), True),
        (lambda text: text.encode("utf-16"), True),
        (lambda text: f"\n{text}\n\n".encode(), True),
        (lambda text: text.replace("\n", " \n").encode(), True),
    ],
)
def test_text_as_editors_save_it(tmp_path, save, warns):
    path = saved(tmp_path, save(TEXT.read_text()))
    assert edges_of(path) == EDGES
    assert [found.code for found in read_profile(str(path)).warnings] == ["profile-syntax"] * warns


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("V2\n", "line 1", "only version"),
        ("V1\na\nb\n", "line 3", "cut off"),
        ("V1\na\nb\n1\n", "line 4", "offset and a weight"),
        ("V1\na\nb\n1 2\na\nb\n1 3\n", "line 5", "twice"),
    ],
)
def test_mistakes_in_text(tmp_path, text, position, cause):
    error = refusal(tmp_path, f"GO PREPROFILE {text}".encode())
    assert error.position == position and cause in error.cause


def test_writing_keeps_fields_that_are_not_read():
    profile = read_profile(str(PROFILE))
    field = b"\xfa\x07\x05hello"
    profile.stacks = replace(profile.stacks, encoded=PLAIN + field)
    written = gzip.decompress(b"".join(write_profile(profile)))
    assert field in written and decode(written) == decode(PLAIN + field)


@pytest.mark.parametrize("seed", range(20))
def test_any_text_keeps_its_edges_as_pprof(tmp_path, seed):
    rng = random.Random(seed)
    names = ["", "main.f", "main.f.func1", "a%2eb.(*T[go.shape.struct { X int }]).M", "ü.ß"]
    edges = {
        (rng.choice(names), rng.randint(-300, 300), rng.choice(names)): rng.randint(1, 1 << 50)
        for _ in range(rng.randint(1, 40))
    }
    profile = read_profile(str(write_edges(tmp_path / "text", edges)))
    assert edges_of(saved(tmp_path, b"".join(write_profile(profile)))) == edges


def test_no_other_format_is_written():
    with pytest.raises(SamplecheckError, match="reads only pprof"):
        write_profile(read_profile(str(PROFILE)), "text")
