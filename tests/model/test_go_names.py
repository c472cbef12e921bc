import pytest

from samplecheck.model.go_build import BuildInfo
from samplecheck.model.names import go


@pytest.mark.parametrize(
    ("name", "package", "declared"),
    [
        ("main.cleanup", "main", "cleanup"),
        ("go/token.(*File).unpack", "go/token", "unpack"),
        ("example.com/t/lib%2ev2.Do", "example.com/t/lib.v2", "Do"),
        ("main.(*Tally[go.shape.struct { A example.com/x.T; B []int }]).Add", "main", "Add"),
        ("main.T.M-fm", "main", "M"),
        ("main.audit.func2.1", "main", ""),
        ("main.parse-range1", "main", ""),
        ("type:.eq.example.com/x.T", "", ""),
        ("aeshashbody", "", "aeshashbody"),
    ],
)
def test_parts_of_a_name(name, package, declared):
    assert (go.package_of(name), go.declared_name(name)) == (package, declared)


@pytest.mark.parametrize(
    ("name", "is_copy"),
    [
        ("main.run.func1", False),
        ("main.run.func1.2", False),
        ("main.T.M.func1", False),
        ("main.(*T).M-range1", False),
        ("main.run.rows.func3", True),
        ("main.run.func1.rows.func3", True),
        ("main.run.(*T).M.func1", True),
        ("main.run.All[go.shape.[]int].func1", True),
    ],
)
def test_copies_of_closures(name, is_copy):
    assert go.is_copied_closure(name, "main.run".__eq__) == is_copy


@pytest.mark.parametrize(
    ("package", "origin"),
    [
        ("main", "main"),
        ("app/store", "main"),
        ("app/tools/lint", "dependencies"),
        ("example.com/removed", "dependencies"),
        ("apple", "standard_library"),
        ("vendor/golang.org/x/net/idna", "standard_library"),
        ("", "standard_library"),
    ],
)
def test_origins(package, origin):
    assert BuildInfo("go1.26", "app/cmd", "app", frozenset({"app/tools"})).origin(package) == origin
