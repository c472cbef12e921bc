"""Remapping against llvm-cxxmap and LLVM's profile loader."""

import subprocess

import pytest
from support.command import run
from support.synthetic import llvm_profile, tool

from samplecheck.profiles.remapping import read_remapping

SOURCE = """
#include <map>
#include <string>
#include <vector>
namespace SPACE {
struct CLASS {
    CLASS(NUMBER n) : n(n) {}
    template <class T> CLASS(T a, T b) : n(a + b) {}
    virtual ~CLASS() {}
    NUMBER get() { return n; }
    NUMBER get() const { return [this] { return n; }(); }
    bool operator<(const CLASS &other) const { return n < other.n; }
    NUMBER n;
};
namespace inner { struct CLASS {}; void take(CLASS, SPACE::CLASS *, unsigned, unsigned long) {} }
}
namespace outer::SPACE { struct CLASS {}; void take(CLASS, const CLASS &, ::SPACE::CLASS) {} }
extern "C" void SPACE_entry() {}
NUMBER use(std::vector<SPACE::CLASS> &all, std::map<SPACE::CLASS, std::string> &names, NUMBER (*f)(NUMBER))
{
    all.emplace_back(1.0, 2.0);
    const SPACE::CLASS copy = all.back();
    names[copy] = "x";
    return f(all[0].get() + copy.get());
}
"""
OLD = {"SPACE": "old", "CLASS": "Foo", "NUMBER": "int"}


def symbols(folder, **changes):
    source = SOURCE
    for word, spelling in (OLD | changes).items():
        source = source.replace(word, spelling)
    tool("clang++-19", "-xc++", "-c", "-", "-o", folder / "a.o", input=source)
    listing = tool("llvm-nm-19", "--defined-only", folder / "a.o").splitlines()
    return [line.split()[2] for line in listing if line.split()[1] in "TtW"]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    changes = {
        "same": {},
        "space": {"SPACE": "fresh"},
        "class": {"SPACE": "fresh", "CLASS": "Bar"},
        "number": {"NUMBER": "short"},
    }
    return {name: symbols(folder, **change) for name, change in changes.items()}


@pytest.mark.parametrize(
    ("version", "rules"),
    [
        ("space", "name 3old 5fresh"),
        ("space", "name 3old 3mid\nname 3mid 5fresh"),
        ("space", "type N3old3FooE N5fresh3FooE"),
        ("space", "encoding 9old_entry 11fresh_entry\nname St N3lib3stdE"),
        ("class", "name 3old 5fresh\nname 3Foo 3Bar"),
        ("class", "name N3old3FooE N5fresh3BarE"),
        ("class", "name 3old 5fresh\ntype N3old3FooE N5fresh3BarE"),
        ("class", "encoding N3old3Foo3getEv N5fresh3Bar3getEv"),
        ("class", "type RKN3old3FooE RKN5fresh3BarE\nname 9old_entry 11fresh_entry"),
        ("number", "type i s"),
        ("number", "type PFiiE PFssE"),
    ],
)
def test_the_same_symbols_pair_up_as_in_llvm_cxxmap(versions, tmp_path, version, rules):
    old, new = versions["same"], versions[version]
    for name, lines in (("old", old), ("new", new), ("rules", [rules])):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    mapping = tool("llvm-cxxmap-22", tmp_path / "old", tmp_path / "new", "-r", tmp_path / "rules")
    expected = {tuple(line.split()) for line in mapping.splitlines()}
    canonical = read_remapping(str(tmp_path / "rules")).canonical
    successors = {canonical(name): name for name in new}
    ours = {(name, successors.get(canonical(name))) for name in old}
    assert {pair for pair in ours if pair[1]} == expected
    assert any(before != after for before, after in expected)


def test_a_remapped_build_gets_its_profile_from_clang_and_from_us(tmp_path):
    source = """namespace SPACE {
        struct Box { long n; };
        static inline long twice(Box a, Box b) { return a.n * b.n % 7; }
        __attribute__((noinline)) long walk(Box *box, NUMBER n) {
            for (NUMBER i = 0; i < n; i++)
                box->n += twice(*box, Box{i});
            return box->n;
        } }
        int main(int argc, char **) { SPACE::Box box{argc}; return SPACE::walk(&box, argc); }
    """
    clang = ["clang++-19", "-O2", "-g", "-fdebug-info-for-profiling", "-xc++", "-"]
    tool(*clang, "-DSPACE=old", "-DNUMBER=int", "-o", tmp_path / "old", input=source)
    profile = llvm_profile(tmp_path / "old", tmp_path / "profile.txt")
    rules = tmp_path / "rules"
    rules.write_text("name 3old 5fresh\ntype i l\n")
    clang += ["-DSPACE=fresh", "-DNUMBER=long", f"-fprofile-sample-use={profile}", "-o", tmp_path / "new"]
    clang += [f"-fprofile-remapping-file={rules}", "-Rpass-analysis=sample-profile"]
    remarks = subprocess.run(clang, input=source, text=True, capture_output=True, check=True).stderr
    assert "<stdin>:5:" in remarks

    def statuses(*flags):
        report = run("--format", "json", *flags, profile, tmp_path / "new").json
        return sorted(function["status"] for function in report["functions"])

    assert statuses() == ["fresh", "renamed", "renamed"]
    assert statuses("--remap", rules) == ["fresh"] * 3
