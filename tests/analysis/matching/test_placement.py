"""A function's placement is the one answer: the outcomes and the repair both follow from it."""

import random

import pytest
from support.sketches import sketch_profile, sketch_program

from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.matching.placement import REWRITTEN, UNCHANGED, Fate, Place, Proposal, decide, moved
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.location import pack
from samplecheck.results.findings import Shift

CALLEES = {"crunch": "1 2.1 3", "get": "1"}
LOOP = "  1: 10\n  2.1: 30\n  3: 30\n"


def test_an_unchanged_function_costs_no_placement():
    matching = match(
        sketch_profile("f:2:1\n 1: 1\n 2: 1\ng:1:1\n 1: 1\n"), sketch_program({"f": "1 2", "g": "1"})
    )
    assert [function.placement for function in matching.functions.every] == [UNCHANGED, UNCHANGED]


@pytest.mark.parametrize(
    ("callee", "sites", "fate", "lines"),
    [
        ("crunch", "1 2=crunch 3 4", Fate.STAYS, 0),
        ("crunch", "1 2 3=crunch 4", Fate.MOVES, 1),
        ("crunch", "1 2 2.1=crunch 3 4", Fate.MOVES, 0),
        ("crunch", "1 2 3 4", Fate.GONE, 0),
        ("get", "1 2 3 4", Fate.IN_DOUBT, 0),
    ],
)
def test_the_four_fates_of_an_inlined_call(callee, sites, fate, lines):
    body = LOOP if callee == "crunch" else "  1: 70\n"
    profile = sketch_profile(f"top:100:1\n 1: 10\n 2: {callee}:70\n{body} 3: 10\n 4: 10\n")
    top, inlined = match(profile, sketch_program({"top": sites, **CALLEES})).functions.every
    place = top.placement.of_call(pack(2, 0), inlined.row)
    assert (place.fate, place.lines) == (fate, lines)


def test_a_call_goes_with_its_key_and_a_key_with_its_line_unless_it_has_a_place_of_its_own():
    proposal = Proposal()
    proposal.moves, proposal.compared = {2: 3, 3: 3, 4: REWRITTEN}, [1, 2, 3, 4]
    proposal.keys[pack(3, 1)] = moved(pack(3, 1), pack(9, 2))
    proposal.calls = {(pack(2, 0), 7): Place(Fate.IN_DOUBT), (pack(3, 1), 7): Place(Fate.GONE)}
    placement = decide(proposal, "f", [10])
    assert [placement.new_offset(offset) for offset in (1, 2, 3, 4)] == [1, 5, 6, None]
    assert [placement.of_key(pack(3, number)).lines for number in (0, 1)] == [3, 6]
    assert [placement.of_call(pack(3, 1), callee).fate for callee in (7, 8)] == [Fate.GONE, Fate.MOVES]
    assert (placement.of_call(pack(2, 0), 7).fate, placement.shifts) == (Fate.MOVES, (Shift(2, 3),))


def test_a_call_that_stayed_while_its_line_moved_is_not_lost():
    proposal = Proposal()
    proposal.moves, proposal.keys[pack(2, 1)] = {2: 1}, moved(pack(2, 1), pack(2, 1))
    assert [decide(proposal, "f", [10]).of_key(pack(2, number)).is_lost for number in (0, 1)] == [True, False]


@pytest.mark.parametrize("seed", range(60))
def test_a_repair_leaves_what_matches_and_moves_or_drops_what_has_shifted(seed):
    rng = random.Random(seed)
    offsets = sorted(rng.sample(range(1, 40), 14))
    callees = {offset: f"callee{offset}" for offset in rng.sample(offsets, 6)}
    lines = "".join(f" {at}: {callees[at]}:70\n{LOOP}" if at in callees else f" {at}: 9\n" for at in offsets)
    first, size = rng.choice(offsets), rng.randint(1, 4)
    places = {at: at + size * (at >= first) for at in rng.sample(offsets, 13)}
    one = rng.choice([at for at in places if at in callees])
    other = rng.choice([at for at in places if at != one and places[at] != one])
    places[one], places[other] = places[other], places[one]
    sites = " ".join(f"{now}={callees[at]}" if at in callees else str(now) for at, now in places.items())
    program = sketch_program({"f": sites, **dict.fromkeys(callees.values(), CALLEES["crunch"])})
    matching = match(sketch_profile(f"f:1:1\n{lines}"), program)
    profile, plan = matching.profile, Plan(matching).bold()
    outcomes = {True: set(), False: set()}
    for record, instance in enumerate(profile.record_instance):
        before = profile.record_location[record], profile.instance_site[instance]
        is_edited = (plan.record_location[record], plan.instance_site[instance]) != before
        outcomes[is_edited].add(matching.outcome(record))
    assert outcomes[True] and "matched" not in outcomes[True] and "shifted" not in outcomes[False]
