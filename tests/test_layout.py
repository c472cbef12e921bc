"""Imports run one way, and packages of one layer do not know each other."""

import ast
from importlib.util import resolve_name

import pytest
from support.fixtures import ROOT

SOURCE = ROOT / "src"
LAYERS = [
    {"errors", "version"},
    {"model"},
    {"scan"},
    {"profiles", "programs", "analysis", "gate", "reports"},
    {"api"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
LAYER_OF = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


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
        and LAYER_OF[part_of(imported)] >= LAYER_OF[own]
    ]


def modules():
    files = sorted((SOURCE / "samplecheck").rglob("*.py"))
    return {".".join(file.relative_to(SOURCE).with_suffix("").parts): file for file in files}


def test_every_part_of_the_package_has_a_layer():
    assert {module.split(".")[1] for module in modules()} <= set(LAYER_OF)


def test_imports_run_one_way():
    found = {module: forbidden_imports(file.read_text(), module) for module, file in modules().items()}
    assert {module: imports for module, imports in found.items() if imports} == {}


@pytest.mark.parametrize(
    "code",
    [
        "import samplecheck.api",
        "from samplecheck import check",
        "from samplecheck import reports",
        "from ..programs import elf",
        "def late():\n    from samplecheck.profiles.reader import read_profile",
    ],
)
def test_the_rule_sees_each_way_to_import(code):
    assert forbidden_imports(code, "samplecheck.analysis.drift")
