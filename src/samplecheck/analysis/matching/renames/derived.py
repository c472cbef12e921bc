"""Finds the successors whose names differ only in a part that the compiler derives, such as a hash."""

import re
from itertools import chain

from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.candidates import (
    MAX_CANDIDATES,
    Candidates,
    sharing,
)
from samplecheck.model.names.demangling import (
    display_name,
    qualified_name,
    without_rust_hash,
)
from samplecheck.model.names.mangling import (
    is_mangled,
    without_nvcc_hashes,
    without_offload_file,
    without_offload_place,
)
from samplecheck.model.names.suffixes import source_name, unique_suffix, without_unique_suffix

# A new hash on this share of the profiled functions is no accident of inlining.
REHASHED_SHARE = 0.1
_LINKAGE_MARK = re.compile(r"L(?=\d)|_GLOBAL__N")


def follow_derived_names(pool: Candidates) -> None:
    """The name is all the evidence that these need."""
    for function in pool.still_missing():
        if pool.binder.definitions(source := source_name(function.name)):
            pool.adopt(function, source, kinds.CLONE_SUFFIX)
    if pool.still_missing():
        _by_unique_suffix(pool)
        _by_rust_hash(pool)
        _by_device_id(pool)
        _by_spelling(pool)
        _by_linkage(pool)


def _by_unique_suffix(pool: Candidates) -> None:
    in_use = {unique_suffix(name) for name in pool.program.names.dotted} - {""}
    # A suffix that is still in use belongs to a file that has not moved.
    moved = [s for s in pool.missing if unique_suffix(s.name) not in in_use]
    if in_use or any(unique_suffix(function.name) for function in moved):
        for function, candidates in sharing(without_unique_suffix, moved, pool.newcomers):
            pool.adopt(function, pool.closest(function, candidates), kinds.UNIQUE_SUFFIX)


def _by_rust_hash(pool: Candidates) -> None:
    hashed = [s for s in pool.still_missing() if without_rust_hash(s.name) != s.name]
    pairs = sharing(without_rust_hash, hashed, pool.newcomers)
    # The instances of a generic function differ only in their hash too, and inlining can leave
    # no trace of one.
    profiled = sum(function.is_profiled for function in pool.functions.every)
    if len(pairs) >= REHASHED_SHARE * profiled or any(s in pool.out_of_line for s, _ in pairs):
        for function, candidates in pairs:
            pool.adopt(function, pool.closest(function, candidates), kinds.RUST_HASH)


def _by_device_id(pool: Candidates) -> None:
    for stable, rename in (
        (without_nvcc_hashes, kinds.MODULE_ID),
        (without_offload_file, kinds.OFFLOAD_ID),
        (without_offload_place, kinds.OFFLOAD_ID),
    ):
        unstable = [s for s in pool.still_missing() if stable(s.name) != s.name]
        for function, candidates in sharing(stable, unstable, pool.newcomers):
            if free := [name for name in candidates if name in pool.newcomers]:
                pool.adopt(function, pool.closest(function, free), rename)


def _by_spelling(pool: Candidates) -> None:
    """A name in the profile that is a demangled one, or the end of only one."""
    plain = [s for s in pool.still_missing() if not is_mangled(s.name) and s in pool.out_of_line]
    namesakes = pool.namesakes({pool.base_name(s.name) for s in plain}) if plain else {}
    for function in plain:
        names = [
            name
            for name in namesakes.get(pool.base_name(function.name), [])[: MAX_CANDIDATES**2]
            if is_mangled(name) and name in pool.newcomers and not unique_suffix(name)
        ]
        exact = [name for name in names if display_name(name) == function.name]
        fitting = exact or [n for n in names if f"::{qualified_name(n)}".endswith(f"::{function.name}")]
        if len(fitting) == 1:
            pool.adopt(function, fitting[0], kinds.SPELLING)


def _by_linkage(pool: Candidates) -> None:
    """`static` or an anonymous namespace came or went."""
    mangled = [function for function in pool.still_missing() if function.name.startswith("_Z")]
    namesakes = pool.namesakes({pool.base_name(function.name) for function in mangled}) if mangled else {}
    mangled = [function for function in mangled if pool.base_name(function.name) in namesakes]
    for function, candidates in sharing(_without_linkage, mangled, chain(*namesakes.values())):
        for name in candidates:
            if function.is_missing and name in pool.newcomers and _linkage(name) != _linkage(function.name):
                pool.adopt(function, name, kinds.LINKAGE)


def _without_linkage(name: str) -> str:
    return display_name(without_unique_suffix(name)).replace("(anonymous namespace)::", "")


def _linkage(name: str) -> list[str]:
    return _LINKAGE_MARK.findall(name)
