"""The ways in which a pipeline builds and stores one program, the `shapes` fixture.

Each recipe runs in a folder with the sources and a plain build (`main.o`, `shapes.o`, `app`), and leaves
`out/target`. Run as a module, this rebuilds the copies that the ordinary suite reads.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.fixtures import SHAPES

SAVED = SHAPES.folder / "ways"
COMPILERS = {
    "clang": "clang++-19 -O2 -g -fdebug-info-for-profiling -Wno-unused-command-line-argument",
    "gcc": "g++ -O2 -g",
}

_HELPERS = """
objects() { $CXX "$@" -c main.cpp shapes.cpp; }
link() { $CXX -fuse-ld=lld -B/usr/lib/llvm-19/bin "$@" main.o shapes.o -o out/target; }
build() { objects "$@"; link "$@"; }
detach() { mkdir -p "$(dirname "$1")"; objcopy --only-keep-debug "${@:2}" app "$1"; strip app -o out/target; }
by_id() { readelf -n app | sed -n 's|.*Build ID: \\(..\\)|out/debug/.build-id/\\1/|p'; }
"""
_BOTH = {
    "plain": "link",
    "dwarf-4": "build -gdwarf-4",
    "dwarf-4-and-5": "$CXX -gdwarf-4 -c main.cpp; link",
    "dwarf64": "build -gdwarf64",
    "dwarf64-4": "build -gdwarf64 -gdwarf-4",
    "type-units": "build -fdebug-types-section",
    "bfd": "link -fuse-ld=bfd",
    "gold": "link -fuse-ld=gold",
    "kernel-addresses": "link -nostdlib -pie -Wl,-e,main,-z,undefs,--image-base=0xffffffff81000000",
    "zlib": "link; objcopy --compress-debug-sections=zlib out/target",
    "zstd": "link; objcopy --compress-debug-sections=zstd out/target",
    "zdebug": "link; objcopy --compress-debug-sections=zlib-gnu out/target",
    "directory": "mkdir -p out/target/sub; cp main.o shapes.h out/target; cp shapes.o out/target/sub",
    "archive": "cp shapes.o shapes-with-a-long-name.o; ar rcD out/target main.o shapes-*.o shapes.h",
    "bsd-archive": "llvm-ar-19 --format=bsd rcD out/target main.o shapes.o",
    "thin-archive": "cp *.o out; cd out; ar rcDT target main.o shapes.o",
    "nested-thin-archive": "ar rcD out/inner.a main.o shapes.o; cd out; ar rcDT target inner.a",
    "compressed-objects": "objects -gz; ar rcD out/target main.o shapes.o",
    "comdat-objects": "objects -fdebug-types-section -ffunction-sections; ar rcD out/target *.o",
    "module": "ld -r main.o shapes.o -o out/target",
    "module-xz": "ld -r main.o shapes.o -o module.ko; xz -c module.ko > out/target",
    "module-zst": "ld -r main.o shapes.o -o module.ko; zstd -c module.ko > out/target",
    "module-gz": "ld -r main.o shapes.o -o module.ko; gzip -nc module.ko > out/target",
    "dwo": "build -gsplit-dwarf; mv *.dwo out",
    "dwo-4": "build -gsplit-dwarf -gdwarf-4; mv *.dwo out",
    "dwo-64": "build -gsplit-dwarf -gdwarf64; mv *.dwo out",
    "dwo-objects": "objects -gsplit-dwarf -fdebug-types-section; mkdir out/target; mv *.o *.dwo out/target",
    "dwp-4": "build -gsplit-dwarf -gdwarf-4; dwp main.dwo shapes.dwo -o out/target.dwp",
    "debuglink": "detach out/.debug/app.debug; objcopy --add-gnu-debuglink=out/.debug/app.debug out/target",
    "build-id": "detach $(by_id).debug --compress-debug-sections",
    "debug-file-alone": "objcopy --only-keep-debug app out/target",
}
_ONE = {
    "clang": {
        "dwp": "build -gsplit-dwarf; llvm-dwp-19 main.dwo shapes.dwo -o out/target.dwp",
        "address-offsets": "build -mllvm -minimize-addr-in-v5=Form",
        "address-offsets-dwo": "build -mllvm -minimize-addr-in-v5=Form -gsplit-dwarf; mv *.dwo out",
        "address-expressions": "build -mllvm -minimize-addr-in-v5=Expressions",
        "addresses-in-objects": "objects -mllvm -minimize-addr-in-v5=Expressions; ar rcD out/target *.o",
        "dwo-single": "build -gsplit-dwarf=single; mv *.o out",
        "dwz": "build -gdwarf-4; cp out/target twin; dwz -m out/common -M common out/target twin",
    },
    "gcc": {
        "dwarf-2-and-3": "$CXX -gdwarf-2 -c main.cpp; $CXX -gdwarf-3 -c shapes.cpp; link",
        "dwz-one-file": "link; dwz out/target",
        "dwz": "link; cp out/target twin; dwz -m out/common -M common out/target twin",
        "dwz-5": "link; cp out/target twin; dwz -5 -m out/common -M common out/target twin",
    },
}
# The code is the same in all of one compiler's.
SAME_CODE = {compiler: _BOTH | _ONE[compiler] for compiler in COMPILERS}

_CROSS = "objects --target={} -ffunction-sections; ar rcD out/target main.o shapes.o"
OTHER_CODE = {
    "clang": {
        "lto": "build -flto",
        "riscv64": _CROSS.format("riscv64-linux-gnu -mrelax"),
        "mips": _CROSS.format("mips-linux-gnu"),
        "powerpc64": _CROSS.format("powerpc64-linux-gnu"),
        "line-tables": "build -gline-tables-only",
        "skeleton-inlining": "build -gsplit-dwarf -fsplit-dwarf-inlining",
        "directives-only": "build -gline-directives-only",
        "line-tables-alone": "build -gline-tables-only -fno-debug-info-for-profiling",
        "one-unit-without": "$CXX -g0 -c shapes.cpp; link",
    },
    "gcc": {"lto": "build -flto -fuse-ld=bfd", "line-tables": "build -g0 -g1"},
}

_KEPT = {
    "clang": (
        "plain",
        "dwarf64",
        "kernel-addresses",
        "address-offsets",
        "address-expressions",
        "dwp",
        "dwo",
        "zstd",
        "module-xz",
        *OTHER_CODE["clang"],
    ),
    "gcc": (
        "plain",
        "dwarf-2-and-3",
        "zdebug",
        "thin-archive",
        "dwp-4",
        "build-id",
        "dwz",
        "lto",
        "debuglink",
    ),
}


class Builder:
    """Builds under `folder`, with one plain build for each compiler."""

    def __init__(self, folder):
        self._folder = folder

    def build(self, compiler, recipe):
        """The path of `out/target`, away from all that the recipe did not put next to it."""
        plain = self._folder / compiler
        if not plain.exists():
            shutil.copytree(SHAPES.source(), plain)
            _run(compiler, "objects; $CXX -Wl,--build-id main.o shapes.o -o app", plain)
        place = Path(tempfile.mkdtemp(dir=self._folder))
        shutil.copytree(plain, place / "work")
        _run(compiler, f"mkdir out; {recipe}", place / "work")
        (place / "work/out").rename(place / "out")
        shutil.rmtree(place / "work")
        return place / "out/target"


def _run(compiler, recipe, folder):
    command = f"{COMPILERS[compiler]} -ffile-prefix-map={folder}=."
    subprocess.run(
        ["bash", "-ec", _HELPERS + recipe], cwd=folder, env=os.environ | {"CXX": command}, check=True
    )


def saved(compiler, way):
    return (SAVED / f"{compiler}-{way}" / "target").resolve(strict=True)


def saved_ways(table):
    return [(compiler, way) for compiler, ways in _KEPT.items() for way in ways if way in table[compiler]]


def debug_dirs(target):
    return tuple(map(str, target.parent.glob("debug")))


def facts(target):
    """The places with code and the inlined calls that a target's debug information gives."""
    # Imported late, since rebuilding needs only the standard library.
    from samplecheck.programs.options import ReadOptions
    from samplecheck.programs.reader import read_program

    program = read_program([str(target)], ReadOptions(debug_dirs=debug_dirs(target)))
    texts = program.names.texts
    functions = [
        (texts[name], line) for name, line in zip(program.function_name, program.function_line, strict=True)
    ]
    sites = [(*functions[f], at) for f, at in zip(program.site_function, program.site_location, strict=True)]
    columns = program.call_function, program.call_location, program.call_callee, program.call_is_inlined
    calls = zip(*columns, strict=True)
    return {*sites, *((*functions[f], at, texts[callee]) for f, at, callee, inlined in calls if inlined)}


if __name__ == "__main__":
    shutil.rmtree(SAVED, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder(Path(scratch))
        for name, kept in _KEPT.items():
            for way in kept:
                built = builder.build(name, (SAME_CODE[name] | OTHER_CODE[name])[way])
                shutil.copytree(built.parent, SAVED / f"{name}-{way}")
