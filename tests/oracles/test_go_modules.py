"""`diff` on changes of Go's packages, modules and build constraints, against a check of the real build."""

import pytest
from oracles.golang.modules import MODULE, Module, costly
from oracles.golang.subjects import IS_THOROUGH
from support.command import run

import samplecheck

TAX = f"package tax\n{costly('mix(x int) int')}//go:noinline\nfunc Due(x int) int {{\n\treturn mix(x)\n}}\n"
LONGER = TAX.replace("\treturn mix", "\tx++\n\treturn mix")
OWN, OTHER = "example.com/shop/tax", "example.org/tax.v2"
REQUIRED = f"{MODULE}require {OTHER} v0.1.0\n"
ITS_MODULE = f"module {OTHER}\n\ngo 1.22\n"


def main(package):
    return f'package main\nimport tax "{package}"\nfunc main() {{ println(tax.Due(1)) }}\n'


def tagged(constraint, text=TAX):
    return f"//go:build {constraint}\n\n{text}"


PLAIN = {"tax/tax.go": TAX}
TWINS = {"tax/tax.go": tagged("!slow"), "tax/slow.go": tagged("slow", LONGER)}
REPLACED = {
    "go.mod": f"{REQUIRED}replace {OTHER} => ./third/fork\n",
    "third/fork/tax.go": TAX,
    "third/fork/go.mod": ITS_MODULE,
}
VENDORED = {
    "go.mod": REQUIRED,
    f"vendor/{OTHER}/tax.go": TAX,
    "vendor/modules.txt": f"# {OTHER} v0.1.0\n## explicit; go 1.22\n{OTHER}\n",
}
WORKSPACE = {"go.work": "go 1.22\nuse .\nuse ./libs/a\n", "libs/a/tax.go": TAX, "libs/a/go.mod": ITS_MODULE}
ELSEWHERE = {"fork/tax.go": LONGER, "fork/go.mod": ITS_MODULE}

# The files, the change, and the verdict of a prediction.
CHANGES = {
    "module path": (
        PLAIN,
        {"go.mod": MODULE.replace("shop", "shop/v2"), "main.go": main("example.com/shop/v2/tax")},
        "fail",
    ),
    "module of its own": (
        PLAIN,
        {"go.mod": f"{REQUIRED}replace {OTHER} => ./tax\n", "tax/go.mod": ITS_MODULE, "main.go": main(OTHER)},
        "fail",
    ),
    "package name": (PLAIN, {"tax/tax.go": TAX.replace("package tax", "package levy")}, "pass"),
    "package folder": (
        PLAIN,
        {"tax/tax.go": None, "levy/tax.go": TAX, "main.go": main("example.com/shop/levy")},
        "fail",
    ),
    "new requirement": (PLAIN, {"go.mod": f"{REQUIRED}replace {OTHER} => ./fork\n"} | ELSEWHERE, "pass"),
    "wider constraint": (TWINS, {"tax/tax.go": tagged("!slow || windows")}, "pass"),
    "narrower constraint": (PLAIN, {"tax/tax.go": tagged("!windows && (amd64 || arm64)")}, "pass"),
    "unknown tag": (PLAIN, {"tax/tax.go": tagged("fast"), "tax/slow.go": tagged("!fast", LONGER)}, "unknown"),
    "swapped twins": (TWINS, {"tax/tax.go": tagged("slow"), "tax/slow.go": tagged("!slow", LONGER)}, "fail"),
    "equal twin": (PLAIN, {"tax/tax.go": tagged("ignore"), "tax/new.go": tagged("unix")}, "pass"),
    "replaced": (REPLACED, {"third/fork/tax.go": LONGER}, "fail"),
    "other replacement": (
        REPLACED,
        {"go.mod": f"{REQUIRED}replace {OTHER} => ./fork\n"} | ELSEWHERE,
        "unknown",
    ),
    "vendored": (VENDORED, {f"vendor/{OTHER}/tax.go": LONGER}, "fail"),
    "vendored alike": (
        VENDORED,
        {path: text.replace("v0.1", "v0.2") for path, text in VENDORED.items()},
        "pass",
    ),
    "workspace": (WORKSPACE, {"libs/a/tax.go": LONGER}, "fail"),
}
QUICK = ("module path", "narrower constraint", "swapped twins", "replaced", "vendored", "workspace")


@pytest.mark.parametrize("name", CHANGES if IS_THOROUGH else QUICK)
def test_a_prediction_agrees_with_the_build(tmp_path, name):
    files, change, verdict = CHANGES[name]
    file = next(path for path in files if path.endswith("tax.go"))
    package = OWN if file.startswith("tax") else OTHER
    module, symbol = Module(tmp_path, files | {"main.go": main(package)}), package.replace(".v2", "%2ev2")
    due = module.frame(f"{symbol}.Due", "Due", "mix", file)
    profile = module.profile([module.frame(f"{symbol}.mix", "mix", "x +=", file), due])
    built, baseline = module.build("-trimpath"), tmp_path / "baseline.json"
    baseline.write_text(run("--format", "json", profile, built).out)
    samplecheck.lock(profile, built, source_root=module.top)

    module.repository.commit(change)
    truth = samplecheck.check(profile, built := module.build("-trimpath"), lock=False, min_coverage=98)
    assert truth.verdict == verdict.replace("unknown", "fail")
    for start in ({"baseline": baseline, "since": "old"}, {}):
        assert samplecheck.diff(profile, max_drop=2, source_root=module.top, **start).verdict == verdict
    assert samplecheck.check(profile, built, min_coverage=98, source_root=module.top).verdict == truth.verdict
    if verdict == "fail":
        samplecheck.repair(profile, [], tmp_path / "repaired.pgo", source_root=module.top)
        assert samplecheck.check(tmp_path / "repaired.pgo", built, lock=False).coverage == 100
