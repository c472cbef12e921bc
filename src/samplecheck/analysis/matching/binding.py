"""Finds the program's function for each name in the profile, as the compiler would."""

import re
from collections.abc import Hashable, Iterator, Set
from functools import cached_property

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions, bind_names
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.demangling import are_instances_of_one_template, base_name, qualified_name
from samplecheck.model.names.mangling import is_mangled, name_hash, without_structor_variants
from samplecheck.model.names.remapping import Remapping
from samplecheck.model.names.suffixes import (
    coroutine_of,
    gcc_lookup_name,
    is_outlined,
    source_name,
    without_unique_suffix,
)
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import FOLDED, Gap

AMBIGUOUS = Gap(
    "ambiguous-local-functions",
    "they are local and were inlined everywhere, and GCC's debug information gives many such the same name",
    "check a build with `-fno-inline`, in which each has a symbol",
)

# `static`, an anonymous namespace, or something declared inside a function.
_LOCAL_MANGLING = re.compile(r"_Z.*(L\d|_GLOBAL__N|Z.*E)")


class Binder:
    def __init__(
        self, profile: Profile, program: Program, remapping: Remapping | None, wrappers: Set[int]
    ) -> None:
        """`wrappers` are functions of the program that no profile names, and whose names others may have."""
        self._profile = profile
        self.program = program
        self._remapping = remapping
        self._definitions = Groups(program.function_name, len(program.names))
        # Folded functions that have only the lines of the function that they were folded into.
        self._folded: set[ProfiledFunction] = set()
        self.warnings: list[Diagnostic] = []
        self.wrappers = wrappers
        self.language = profile.kind.language
        if remapping and self.language.has_exact_names:
            message = f"{remapping.path} has no effect: Go's compiler has no remapping"
            self.warnings.append(Diagnostic("remapping-ignored", message, "run `samplecheck repair` instead"))
        elif remapping and profile.hashed_names:
            message = f"{remapping.path} has no effect, here or in Clang: the profile's names are MD5 hashes"
            self.warnings.append(
                Diagnostic("remapping-ignored", message, "write the profile without `--use-md5`")
            )

    def bind(self) -> ProfiledFunctions:
        return bind_names(self._profile, self.program, self._definitions, self._look_up, self._attach)

    def judgeable(self, suspects: list[ProfiledFunction]) -> list[ProfiledFunction]:
        """The suspects that can be aligned.

        A folded function loses the lines that it took from another, since their misfit proves no drift.
        """
        for function in self._folded.intersection(suspects):
            function.definitions = []
        return [function for function in suspects if function.definitions and function.gap in (None, FOLDED)]

    def definitions(self, name: str) -> list[int]:
        row = self.program.names.find(name)
        found = [] if row == ABSENT else list(self._definitions.rows(row))
        if self.wrappers and len(found) > 1:
            return [function for function in found if function not in self.wrappers] or found
        return found

    def _look_up(self, written: str) -> tuple[str, list[str]]:
        """The name to report a profile's name under, and the names to look for in the program."""
        if self.language.has_exact_names:
            return written, [written]
        if self._profile.hashed_names:
            name = self._unhashed.get(written, written)
            return name, [name] if self._is_known(name) else self._shortened.get(name, [name])
        # GCC cuts the suffixes off the names in a profile. LLVM cuts them only off its own.
        source = source_name(written)
        is_gcov = self._profile.keys is Keys.GCOV
        if is_gcov and self._is_from_gcc(made := gcc_lookup_name(written, "3")):
            source = made  # `f._omp_fn.0` keeps its number
        if source != written and (is_gcov or self._is_from_gcc(source)):
            return source, [source] if self._is_known(source) else self._by_plain_name(source)
        if self._is_known(written):
            return written, [written, *self._coroutine_parts.get(written, ())]
        if is_gcov and self._is_from_gcc(stem := gcc_lookup_name(written, self._profile.gcov_version)):
            return stem, [stem]
        found = self._shortened.get(written)
        if not found and self._remapping:
            found = self._remapped.get(self._remapping.canonical(written))
            if found and not any(map(self._is_known, found)):
                return found[0], found  # an import has no function by which to find its new name
        return written, found or self._by_plain_name(written)

    def _is_known(self, name: str) -> bool:
        program = self.program
        return (
            bool(self.definitions(name))
            or name in program.gaps
            or name in program.own_symbols
            or name in program.shared_symbols
        )

    def _is_from_gcc(self, name: str) -> bool:
        program = self.program
        functions = self.definitions(name) or program.own_symbols.get(name, [])
        return any(program.function_traits[function] & GCC_DISCRIMINATORS for function in functions)

    def _by_plain_name(self, name: str) -> list[str]:
        """GCC also takes a function's name in the source, with template arguments but without its scope."""
        if (
            self._profile.keys is not Keys.GCOV
            or is_mangled(name)
            or not name
            or name in self.program.imports
        ):
            return [name]
        base = base_name(name)
        found = self._mangled_by_gcc.get(base, []) if name.startswith(base) else []
        has_arguments = name != base
        return [n for n in found if qualified_name(n).endswith(base) != has_arguments] or [name]

    @cached_property
    def _mangled_by_gcc(self) -> dict[str, list[str]]:
        """GCC's functions that have a linkage name, by their base name."""
        program = self.program
        index: dict[str, list[str]] = {}
        for function, traits in enumerate(program.function_traits):
            if traits & GCC_DISCRIMINATORS and is_mangled(name := program.name_of(function)):
                index.setdefault(base_name(name), []).append(name)
        return index

    @cached_property
    def _coroutine_parts(self) -> dict[str, list[str]]:
        """Clang 22 describes them under their own names, also where they are inlined."""
        parts: dict[str, list[str]] = {}
        for name in self.program.names.dotted:
            if coroutine := coroutine_of(name):
                parts.setdefault(coroutine, []).append(name)
        return parts

    def _every_name(self) -> Iterator[str]:
        program = self.program
        tables = (program.gaps, program.own_symbols, program.shared_symbols, sorted(program.imports))
        yield from dict.fromkeys(name for table in (program.names.texts, *tables) for name in table)

    @cached_property
    def _shortened(self) -> dict[str, list[str]]:
        """The program's names that have a suffix, by what LLVM looks up in this profile."""
        profile = self._profile
        if not profile.kind.has_loader:
            return {}
        drops_unique = not profile.keeps_unique
        index: dict[str, list[str]] = {}
        names = self.program.names
        dotted = set(map(names.find, names.dotted))
        for row in filter(dotted.__contains__, self.program.function_name):
            name = names.texts[row]
            if not is_outlined(name):
                if name != without_unique_suffix(name) and not drops_unique:
                    short = source_name(name)
                else:
                    short = name.partition(".")[0]
                index.setdefault(short, []).append(name)
        return index

    @cached_property
    def _unhashed(self) -> dict[str, str]:
        return {str(name_hash(name)): name for name in (*self._every_name(), *self._shortened)}

    @cached_property
    def _remapped(self) -> dict[Hashable, list[str]]:
        """LLVM remaps only the names that the profile does not have as they are."""
        assert self._remapping
        profile = self._profile
        profiled = {profile.names.texts[row] for row in profile.instance_name}
        index: dict[Hashable, list[str]] = {}
        for name in self._every_name():
            if name not in profiled and (self._is_known(name) or name in self.program.imports):
                index.setdefault(self._remapping.canonical(name), []).append(name)
        return index

    @cached_property
    def _inlined_locals(self) -> dict[str, list[int]]:
        """GCC's functions that have neither a linkage name nor a symbol, by their base name."""
        program = self.program
        outlined = set(program.body_function)
        index: dict[str, list[int]] = {}
        for function, traits in enumerate(program.function_traits):
            if traits & GCC_DISCRIMINATORS and function not in outlined:
                name = self.program.name_of(function)
                if not is_mangled(name):
                    index.setdefault(base_name(name), []).append(function)
        return index

    def _attach(self, function: ProfiledFunction, names: list[str]) -> None:
        program = self.program
        own: list[int] = []
        folded_into: list[int] = []
        for name in names:
            function.gap = function.gap or program.gaps.get(name)
            own += self.definitions(name)
            own += (f for f in program.own_symbols.get(name, ()) if not is_outlined(self.program.name_of(f)))
            for definition in program.shared_symbols.get(name, ()):
                (own if _is_same_source(name, self.program.name_of(definition)) else folded_into).append(
                    definition
                )
        if folded_into:
            function.gap = FOLDED
            if not own:
                own = folded_into
                self._folded.add(function)
        if not own and not function.gap and self._inlined_locals and _LOCAL_MANGLING.match(names[0]):
            own = self._inlined_locals.get(base_name(names[0]), [])
            if len(own) > tuning.MAX_LOCAL_NAMESAKES:
                own, function.gap = [], AMBIGUOUS
        function.define(self.program, list(dict.fromkeys(own)))


def _is_same_source(symbol: str, described: str) -> bool:
    """Whether a function that has the code of `symbol` was compiled from the same lines."""
    described = source_name(described)
    if not is_mangled(described):
        # GCC gives local C++ functions no linkage name.
        return base_name(symbol) == base_name(described)
    is_variant = without_structor_variants(symbol) == without_structor_variants(described)
    return is_variant or are_instances_of_one_template(symbol, described)
