"""Builds cases into a cache folder. What is there is reused, so delete it after changing the zoo.

A case's folder has the edited source, the profile, the release build `app`, `fates.txt` with what
became of each record, and `truth.json`.
"""

import hashlib
import json
import os
import pickle
import shutil
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from oracles.zoo import truth
from oracles.zoo.cases import COMPILERS, Case
from oracles.zoo.marks import mark
from oracles.zoo.origins import inline_stacks, origins_of
from oracles.zoo.profiles import Profile
from oracles.zoo.sources import Source
from support.sampling import count_executions


class Built(NamedTuple):
    case: Case
    truth: float
    profile: Path
    target: Path


class _Measured(NamedTuple):
    """What all cases of one profiled build share."""

    profile: Profile
    meanings: dict
    origins: dict
    control: truth.Applied


def build_all(cases, cache, jobs):
    """Yields each case as it is ready; those of one profiled build come together."""
    groups = defaultdict(list)
    for case in cases:
        groups[_profiled_folder(case, cache.resolve())].append(case)
    with ThreadPoolExecutor(jobs) as pool:
        for group in pool.map(lambda group: [_build(c, cache.resolve()) for c in group], groups.values()):
            yield from group


def _build(case, cache):
    folder = cache / case.name
    answer = folder / "truth.json"
    if not answer.exists():
        try:
            answer.write_text(json.dumps(_release(case, folder, measured_of(case, cache))))
        except Exception as error:
            error.add_note(f"while building {folder}")
            raise
    found = json.loads(answer.read_text())
    return Built(case, found["truth"], folder / found["profile"], folder / "app")


def _release(case, folder, measured):
    source = _fresh_copy(case.program, case.edit, folder)
    compiler = COMPILERS[case.release_compiler]
    flags = case.release_flags
    profile = measured.profile.sparse() if case.form == "sparse" else measured.profile
    file = compiler.write_profile(folder, profile, case.flags.md5)
    applied = compiler.release(folder, source.units, flags, file, profile, measured.meanings)
    fates = truth.fates(profile, measured.origins, measured.control, applied, source)
    (folder / "fates.txt").write_text("".join(_describe(record, fate) for record, fate in fates.items()))
    return {"truth": float(truth.share(fates)), "profile": file}


def measured_of(case, cache):
    folder = _profiled_folder(case, cache)
    saved = folder / "measured.pickle"
    if not saved.exists():
        saved.write_bytes(pickle.dumps(_measure(case, folder)))
    return pickle.loads(saved.read_bytes())


def _measure(case, folder):
    source = _fresh_copy(case.program, "none", folder)
    compiler, flags = COMPILERS[case.profiling_compiler], case.profiled_flags
    compiler.build(folder, source.units, flags)
    binary, stand_in = folder / "app", folder / "stand-in"
    executed, calls = count_executions(binary, stand_in, [stand_in], os.environ | {"OMP_NUM_THREADS": "1"})
    stacks = inline_stacks(binary, executed)
    profile, meanings = mark(compiler.collect(binary, stacks, executed, calls))

    again = folder / "control"
    source.write(again)
    file = compiler.write_profile(again, profile, md5=False)
    control = compiler.release(again, source.units, flags, file, profile, meanings)
    return _Measured(profile, meanings, origins_of(profile, stacks, executed), control)


def _profiled_folder(case, cache):
    flags = hashlib.sha256(case.flags.profiled.encode()).hexdigest()[:8]
    return cache / "profiled" / f"{case.program}-{case.profiling_compiler}-{flags}"


def _fresh_copy(program, edit, folder):
    shutil.rmtree(folder, ignore_errors=True)
    source = Source(program, edit)
    source.write(folder)
    return source


def _describe(record, fate):
    stack = " @ ".join(f"{frame.function}:{frame.offset}.{frame.discriminator}" for frame in record.stack)
    return f"{fate:<12} {record.count:>12} {stack}\n"
