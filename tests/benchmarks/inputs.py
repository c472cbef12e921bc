"""Build the inputs of the benchmark in a folder. What is there already is kept.

The program is Debian's ceph-mon, joined with its debug file. The keys of its profiles are real, since
llvm-profgen derives them from the binary. The counts are synthetic: heavy-tailed, and equal throughout
a function.

If ANDROID_PROFILES names a folder with Android's profiles of SQLite, `sqlite.sh` builds their library too.
"""

import argparse
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import zlib
from itertools import groupby
from pathlib import Path
from posixpath import normpath

from benchmarks.run import android_profiles
from elftools.elf.elffile import ELFFile
from support.recordings import BASE, Writer

TIMES = 10
EDITED_FUNCTIONS = 100
LONG_FUNCTION_LINES = 10_000
ENTRY = re.compile(r"( +)(\d+)([.\d]*: (\S+).*)")


def run(*command, cwd=None):
    return subprocess.check_output([str(word) for word in command], cwd=cwd, text=True)


def sqlite(folder, out):
    run("bash", Path(__file__).with_name("sqlite.sh"), android_profiles()["new"], out)


def join_program(folder, out):
    run("apt-get", "download", "-qq", "ceph-mon", "ceph-mon-dbg", cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "-x", package, folder / "root")
    stripped = folder / "root/usr/bin/ceph-mon"
    build_id = run("readelf", "-n", stripped).split("Build ID: ")[1].split()[0]
    debug = folder / "root/usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    run("eu-unstrip", stripped, debug, "-o", out)
    run("objcopy", "--decompress-debug-sections", out)


def symbolise(folder, out, every):
    """A profile of every `every`th function."""
    rows = map(str.split, run("nm", "-S", "--defined-only", folder / "app").splitlines())
    sizes = {int(row[0], 16): int(row[1], 16) for row in rows if len(row) == 4 and row[2] in "tTwW"}
    rng = random.Random(0)
    ranges = [f"{a:x}-{a + n - 1:x}:{int(rng.paretovariate(0.9) * 5)}" for a, n in sorted(sizes.items())]
    chosen = ranges[::every]
    raw = folder / "ranges.txt"
    raw.write_text("\n".join([str(len(chosen)), *chosen, "0", ""]))
    inputs = [f"--binary={folder / 'app'}", f"--unsymbolized-profile={raw}", "--use-offset=0"]
    run("llvm-profgen-22", *inputs, "--format=text", f"--output={out}")
    raw.unlink()


def convert(folder, out):
    run("llvm-profdata-22", "merge", "--sample", "--extbinary", folder / "profile.txt", "-o", out)


def shift_a_third(folder, out):
    """As if a third of the functions had since lost two lines near their top."""
    owners = []
    with (folder / "profile.txt").open() as lines, out.open("w") as stale:
        for line in lines:
            if entry := ENTRY.match(line):
                indent, offset, rest, value = entry.groups()
                del owners[len(indent) :]
                moved = 2 < int(offset) < 0x8000 and zlib.crc32(owners[-1].encode()) % 3 == 0
                line = f"{indent}{int(offset) + 2 * moved}{rest}\n"
                if not value.isdigit():
                    owners.append(value.rsplit(":", 1)[0])
            elif not line.startswith(" "):
                owners = [line.rsplit(":", 2)[0]]
            stale.write(line)


def repeat_records(folder, out):
    """Each function has nine clones with the same records, as if it had been specialised for its callers."""
    text = (folder / "profile.txt").read_text()
    with out.open("w") as repeated:
        repeated.write(text)
        for clone in range(1, TIMES):
            repeated.write(re.sub(r"(?m)^(\S+)(:\d+:\d+)$", rf"\1.constprop.{clone}\2", text))


def rename_everything(folder, out):
    """Two copies of the profile under names that the program lacks: over 100,000 missing functions."""
    text = (folder / "profile.txt").read_text()
    with out.open("w") as renamed:
        for namespace in ("3one", "3two"):
            renamed.write(re.sub(r"(?m)(^|: )(_ZNK?|_Z)", rf"\1\g<2>{namespace}", text))


def repeat_units(folder, out):
    """The program with each unit ten times, so every entry and line table is decoded ten times."""
    shutil.copy(folder / "app", out)
    with out.open("r+b") as file:
        elf = ELFFile(file)
        index = elf.get_section_index(".debug_info")
        units = elf.get_section(index).data()
        end = file.seek(0, 2)
        file.writelines([units] * TIMES)
        offset_and_size = struct.calcsize("<IIQQ")  # after the name, type, flags and address
        file.seek(elf["e_shoff"] + index * elf["e_shentsize"] + offset_and_size)
        file.write(struct.pack("<QQ", end, len(units) * TIMES))


def long_function(folder, out):
    """One function of 10,000 statements, and a profile from before a line was inserted every 100."""
    rng = random.Random(0)
    callees = [f"step{number}" for number in range(50)]
    source = [*(f"int {callee}(int);" for callee in callees), "int run(int x) {"]
    records = []
    for offset in range(1, LONG_FUNCTION_LINES + 1):
        if offset % 100 == 0:
            source.append("")
        callee = rng.choice(callees) if offset % 10 == 0 else None
        source.append(f"if (x & {offset}) x = {callee}(x);" if callee else f"x = x * 3 + {offset};")
        records.append("100" + (f" {callee}:100" if callee else ""))
        if rng.random() < 0.3:  # a comment
            source.append("")
            records.append(None)
    body = [f" {offset}: {record}" for offset, record in enumerate(records, 1) if record]
    (folder / "long.txt").write_text("\n".join(["run:1:1", *body, ""]))
    (folder / "long.c").write_text("\n".join([*source, "return x; }", ""]))
    run("clang-22", "-g", "-fdebug-info-for-profiling", "-shared", "-fPIC", "long.c", "-o", out, cwd=folder)


def report(folder, out):
    options = ["--no-config", "--format", "json", "--output", out]
    run(sys.executable, "-m", "samplecheck", *options, folder / "profile.txt", folder / "app")


def patch(folder, out):
    """A comment in each of the hottest functions of the program's own source."""
    functions = json.loads((folder / "baseline.json").read_text())["functions"]
    functions.sort(key=lambda function: -function["samples"]["total"])
    own = [(f["file"], f["line"]) for f in functions if f["line"] and not f["file"].startswith("/")]
    with out.open("w") as text:
        places = sorted({(normpath(file), line) for file, line in own[:EDITED_FUNCTIONS]})
        for file, group in groupby(places, lambda place: place[0]):
            text.write(f"--- a/{file}\n+++ b/{file}\n")
            for added, (_, line) in enumerate(group, 2):
                text.write(f"@@ -{line + 1},0 +{line + added} @@\n+// A comment.\n")


def record(folder, out):
    """A million synthetic samples of four processes, at 20,000 heavy-tailed addresses."""
    rng, writer = random.Random(0), Writer()
    for process in range(1, 5):
        writer.map("/srv/app", length=1 << 24, process=process)
    addresses = [BASE + rng.randrange(1 << 24) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(addresses) + 1)]
    for time, address in enumerate(rng.choices(addresses, weights, k=1_000_000), 1):
        writer.sample(address, 1 + time // 100 % 4, time)
        if time % 5000 == 0:
            writer.end_round()
    writer.save(out)


RECIPES = {
    "perf.data": record,
    "app": join_program,
    "profile.txt": lambda folder, out: symbolise(folder, out, 1),
    "profile-tenth.txt": lambda folder, out: symbolise(folder, out, 10),
    "profile.afdo": convert,
    "profile-stale.txt": shift_a_third,
    "profile-tenfold.txt": repeat_records,
    "profile-renamed.txt": rename_everything,
    "app-tenfold": repeat_units,
    "long.so": long_function,
    "baseline.json": report,
    "change.patch": patch,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name, recipe in (RECIPES | ({"sqlite": sqlite} if android_profiles() else {})).items():
        if not (folder / name).exists():
            print(f"building {name}", flush=True)
            recipe(folder, folder / "unfinished")
            (folder / "unfinished").rename(folder / name)


if __name__ == "__main__":
    main()
