"""What later steps may ask of a matching, and that it leaves its inputs alone."""

import pytest
from support.fixtures import CALC, FIXTURES, PROBES

from samplecheck.analysis.matching.matcher import match
from samplecheck.api.inputs import Reader
from samplecheck.model.tables import NameTable, PairTable
from samplecheck.profiles.reader import read_profile

INSTRUMENTED = FIXTURES / "instrumented"


def read(profile, target):
    profile = read_profile(str(profile))
    return profile, Reader(target).program([profile])


def contents(model):
    """Each public column as a plain value. Compiled classes have no `vars`."""
    values = {name: getattr(model, name) for name in dir(model) if not name.startswith("_")}
    return {
        name: list(value.texts) if isinstance(value, NameTable) else repr(value)
        for name, value in values.items()
        if not callable(value) and not isinstance(value, PairTable)
    }


@pytest.mark.parametrize(
    ("profile", "target"),
    [
        (CALC.profile, CALC.build("edited")),
        (CALC.profile, CALC.folder / "levels/directives-original"),
        (PROBES.profile, PROBES.build("edited")),
        (INSTRUMENTED / "tally.profdata", INSTRUMENTED / "bin/tally-22"),
    ],
    ids=["lines", "estimated-starts", "probes", "counters"],
)
def test_matching_changes_neither_input(profile, target):
    inputs = read(profile, target)
    before = list(map(contents, inputs))
    assert before[1]["function_line"] == repr(inputs[1].function_line)
    match(*inputs)
    assert list(map(contents, inputs)) == before


def test_new_offsets_and_successors():
    matching = match(*read(CALC.profile, CALC.build("edited")))
    functions = {function.name: function for function in matching.functions.every}
    product = functions["parse_product"].placement
    [shift] = product.shifts
    assert product.new_offset(0) == 0
    assert product.new_offset(shift.offset) == shift.offset + 3
    successors = {name: function.placement.successor for name, function in functions.items()}
    assert {name: new for name, new in successors.items() if new} == {"parse_sum": "parse_expression"}
