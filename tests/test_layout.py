"""Imports run one way, and packages of one layer do not know each other."""

import ast
import re
import tomllib
from importlib.util import resolve_name

import networkx
import pytest
from support.fixtures import ROOT

import samplecheck

SOURCE = ROOT / "src"
LAYERS = [
    {"errors", "version"},
    {"model"},
    {"results", "files"},
    {"profiles", "programs", "history", "analysis", "gate", "reports"},
    {"api"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
LAYER_OF = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
WITHOUT_IO = {"analysis", "gate", "reports"}


def part_of(module):
    """`samplecheck.model.names` is in `model`; a re-export like `samplecheck.check` is in `__init__`."""
    name = [*module.split("."), "__init__"][1]
    return name if name in LAYER_OF else "__init__"


def imported_modules(code, package):
    """Every import, also one inside a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{parent}.{alias.name}" for alias in node.names)


def forbidden_imports(code, module):
    own = part_of(module)
    return [
        imported
        for imported in imported_modules(code, package=module.rpartition(".")[0])
        if imported.split(".")[0] == "samplecheck"
        and part_of(imported) != own
        and (
            LAYER_OF[part_of(imported)] >= LAYER_OF[own]
            or (part_of(imported) == "files" and own in WITHOUT_IO)
        )
    ]


def modules():
    files = sorted((SOURCE / "samplecheck").rglob("*.py"))
    return {".".join(file.relative_to(SOURCE).with_suffix("").parts): file for file in files}


def test_every_part_of_the_package_has_a_layer():
    assert {module.split(".")[1] for module in modules()} <= set(LAYER_OF)


def test_imports_run_one_way():
    found = {module: forbidden_imports(file.read_text(), module) for module, file in modules().items()}
    assert {module: imports for module, imports in found.items() if imports} == {}


def cycles(sources):
    """`sources` has the code of each module. A package's `__init__` counts as a file like any other."""
    graph = networkx.DiGraph()
    for module, code in sources.items():
        for imported in imported_modules(code, package=module.rpartition(".")[0]):
            parent = imported.rpartition(".")[0]
            homes = (imported, f"{imported}.__init__", parent, f"{parent}.__init__")
            graph.add_edges_from([(module, home) for home in homes if home in sources][:1])
    return [sorted(files) for files in networkx.strongly_connected_components(graph) if len(files) > 1]


def test_no_files_import_each_other():
    assert cycles({module: file.read_text() for module, file in modules().items()}) == []


def test_a_cycle_is_seen_through_a_late_import():
    sources = {"p.a": "from p.b import x", "p.b": "def late():\n    from . import a", "p.c": "import p.a"}
    assert cycles(sources) == [["p.a", "p.b"]]


def listed(key):
    """The modules that a list of the build settings names. A renamed one must not drop out unnoticed."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    patterns = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"][key]
    found = {pattern: list((SOURCE / "samplecheck").glob(pattern)) for pattern in patterns}
    assert [pattern for pattern, files in found.items() if not files] == []
    return {file for files in found.values() for file in files}


def test_the_hot_modules_are_compiled():
    assert listed("hot") <= listed("compile")


def test_no_compiled_module_counts_on_a_cached_property():
    """A compiled class has no `__dict__` to keep the value in."""
    assert [file for file in listed("compile") if "@cached_property" in file.read_text()] == []


def test_no_package_hides_a_public_function():
    assert set(LAYER_OF).isdisjoint(samplecheck.__all__)


@pytest.mark.parametrize(
    "code",
    [
        "import samplecheck.api",
        "from samplecheck import check",
        "from samplecheck import reports",
        "from ..programs import elf",
        "from samplecheck.files.load import load",
        "def late():\n    from samplecheck.profiles.reader import read_profile",
    ],
)
def test_the_rule_sees_each_way_to_import(code):
    assert forbidden_imports(code, "samplecheck.analysis.drift")


def test_the_map_of_the_source_names_only_what_exists():
    page = (ROOT / "docs/architecture.md").read_text() + (ROOT / "docs/matcher.md").read_text()
    paths = set(re.findall(r"`([\w/]+(?:/|\.py))`", page))
    homes = (ROOT, SOURCE / "samplecheck", SOURCE / "samplecheck/analysis/matching")
    assert len(paths) > 40
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []
