import pytest

from samplecheck.model.names.demangling import (
    are_instances_of_one_template,
    base_name,
    display_name,
    qualified_name,
    scopes,
    without_types,
)
from samplecheck.model.names.mangling import name_hash, without_structor_variants
from samplecheck.model.names.suffixes import source_name


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("f.llvm.12", "f"),
        ("f.constprop.0.isra.0", "f"),
        ("f.part.0.cold", "f"),
        ("f.__uniq.7.specialized.1", "f.__uniq.7"),
        ("main.run", "main.run"),
    ],
)
def test_source_name(name, source):
    assert source_name(name) == source


@pytest.mark.parametrize(
    ("name", "qualified", "base", "around"),
    [
        ("plain", "plain", "plain", set()),
        ("_ZL4peekPc.__uniq.12", "peek", "peek", set()),
        ("_ZNK2ns3MapIiE3getEi", "ns::Map<int>::get", "get", {"ns", "Map"}),
        ("_Z3maxIiET_S0_S0_", "max<int>", "max", set()),
        ("_ZN1AltERKS_", "A::operator<", "operator<", {"A"}),
        ("_ZN1AD2Ev", "A::~A", "~A", {"A"}),
        ("_ZZ1fiENK3$_0clEv", "f(int)::$_0::operator()", "operator()", {"f", "$_0"}),
        ("_ZN4demo5steps17hc8980e712ceb10d1E", "demo::steps", "steps", {"demo"}),
        ("_RINvCs1234_4demo6largeryEB2_", "demo::larger::<u64>", "larger", {"demo"}),
    ],
)
def test_the_parts_of_a_name(name, qualified, base, around):
    assert (qualified_name(name), base_name(name), scopes(name)) == (qualified, base, around)


def test_instances_are_not_overloads():
    assert are_instances_of_one_template("_Z3maxIiET_S0_S0_", "_Z3maxIlET_S0_S0_")
    assert not are_instances_of_one_template("_Z3maxi", "_Z3maxl")


def test_a_short_name_has_no_suffix():
    assert without_types(display_name("_ZL4peekPc.__uniq.12")) == "peek(...)"


def test_legacy_rust_names_are_unescaped():
    name = "_ZN33_$LT$a..B$u20$as$u20$core..Eq$GT$2eq17hc8980e712ceb10d1E"
    assert display_name(name) == "<a::B as core::Eq>::eq::hc8980e712ceb10d1"


def test_the_hash_is_llvms():
    assert name_hash("main") == 15822663052811949562


@pytest.mark.parametrize(
    ("name", "common"),
    [
        ("_ZN1AC1Ev", "_ZN1ACEv"),
        ("_ZN1AD0Ev", "_ZN1ADEv"),
        ("_ZN1AC2IiEET_", "_ZN1ACIiEET_"),
        ("_ZN1AC4B5cxx11Ev", "_ZN1ACB5cxx11Ev"),
        ("_ZZN1AC2EvEN1BD2Ev", "_ZZN1ACEvEN1BDEv"),
        ("_ZN1A2C6Ev", "_ZN1A2C6Ev"),
        ("C1", "C1"),
        ("", ""),
    ],
)
def test_the_variants_of_a_constructor_or_destructor_share_a_name(name, common):
    assert without_structor_variants(name) == common
