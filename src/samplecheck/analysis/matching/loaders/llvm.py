"""LLVM's loader. It runs early, and looks each function up under its symbol cut at the first dot."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.loaders.loader import MULTIVERSIONED, Loader
from samplecheck.model.causes import Cause
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.names.suffixes import (
    AWAIT_WRAPPER,
    coroutine_of,
    is_extracted,
    is_shared_outline,
    llvm_lookup_name,
    source_name,
    unique_suffix,
)
from samplecheck.model.program import GCC_DISCRIMINATORS
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Compiler, Gap

_OPENMP = re.compile(r"\.omp[_.]")
_RESOLVER = ".resolver"
# These give the wrappers of a coroutine's `await_suspend` calls names that shorten to its own.
_CLANGS_THAT_CUT_WRAPPERS = range(19, 22)
_NO_CALL_GRAPH = "-use-profiled-call-graph=false"

COROUTINE_PART = Cause(
    "suffixed-names",
    "the profile names {functions} with `.resume`, `.destroy` or `.cleanup`, "
    "but Clang reads it before it splits a coroutine",
    "remove these suffixes from the text profile; repeated functions add up",
    "it is a part of {successor}, which is still whole when Clang reads the profile",
)
SPLIT_OFF = Cause(
    "outlined-in-profile",
    "the profile has {functions} that the optimiser split off or outlined after it read the profile",
    "profile a build without hot/cold splitting, partial inlining and outlining; the release may keep them",
    "it does not exist yet when the compiler reads the profile",
    is_repairable=False,
)
OPENMP_REGION = Cause(
    "openmp-regions",
    "Clang never finds the profile of {functions} that it made for OpenMP: it cuts names at the first dot",
    "move the work of each region into a `noinline` function, and collect a new profile",
    "it is an OpenMP region, whose profile Clang never looks up",
    is_repairable=False,
)
DOTTED = Cause(
    "dotted-names",
    "LLVM cuts the names of {functions} at the first dot, and finds only their inlined copies",
    "give them names without a dot, for Rust with `-C symbol-mangling-version=v0`, and collect a new profile",
    "LLVM looks its profile up under the part of its name before the first dot",
    is_repairable=False,
)
HASHED_UNIQUE = Cause(
    "md5-unique-names",
    "Clang drops the `.__uniq` suffix of {functions} before it looks into an MD5 profile",
    "write the profile without `--use-md5`",
    "the profile has the MD5 hash of its whole name, but Clang hashes it without `.__uniq`",
    is_repairable=False,
)
UNMARKED_UNIQUE = Cause(
    "unmarked-unique-names",
    "the profile does not say that it has `.__uniq` names, so Clang drops that suffix of {functions}",
    "run `samplecheck repair`, which marks the file",
    "the profile has its whole name, but Clang looks it up without `.__uniq`",
)
SKIPPED = Cause(
    "shared-short-name",
    "LLVM skips {functions} of the profile, since several names of the build shorten to theirs",
    "give them names without a dot, and collect a new profile",
    "several functions have its name up to the first dot, and LLVM skips them all",
    is_repairable=False,
)
MAY_BE_SKIPPED = Gap(
    SKIPPED.code,
    "other functions, such as their OpenMP regions, have their name up to the first dot, "
    "so the order of a hash table decides whether Clang reads their profile",
    "move their own code into `noinline` functions without regions, and collect a new profile",
)
COROUTINE_MAY_BE_SKIPPED = Gap(
    "coroutines-may-be-skipped",
    "this Clang skips the profile of some coroutines, by the order of a hash table",
    f"build with Clang 22, or with `-mllvm {_NO_CALL_GRAPH} -grecord-command-line`",
)
MARKED = Cause(
    "profile-syntax",
    "LLVM takes the byte order mark for part of the profile's first name, and so does not find {functions}",
    "save the profile as UTF-8 without a byte order mark, or run `samplecheck repair`",
    "it comes first in the profile, where LLVM takes the byte order mark for part of its name",
)
# This keeps the rename search from guessing a successor.
_SPLIT_OFF = Gap(SPLIT_OFF.code, SPLIT_OFF.sentence, SPLIT_OFF.remedy)


class LlvmLoader(Loader):
    def find_obstacles(self) -> None:
        program = self.program
        self._keeps_unique = self.profile.keeps_unique
        self._units = [unit for target in program.targets for unit in target.units]
        if any(unit.compiler is Compiler.GO for unit in self._units):
            self._dotted: list[str] = []
            return  # every name has a dot, and LLVM reads none of them
        self._dotted = [name for name in (*program.names.dotted, *program.gaps) if "." in name]
        # For each name, how many functions with a longer one shorten to it when the profile is read.
        self._rivals = Counter(name.partition(".")[0] for name in self._dotted if self._is_rival(name))
        self._versioned = {name.removesuffix(_RESOLVER) for name in self._dotted if name.endswith(_RESOLVER)}
        stems = {*self._rivals, *self._versioned}
        for row, function in self.named_functions():
            name = function.name
            if "." in name or name in stems or name.startswith(("OUTLINED_", "outlined_")):
                self._look_up(row, function)
        self._doubt_coroutines()
        first = self.profile.instance_name[0] if self.profile.marks_first_name else ABSENT
        if first != ABSENT and not self.functions.of_name(first).traits & GCC_DISCRIMINATORS:
            self.block_top_level(first, MARKED)

    def propose(self) -> None:
        """A new name is no use if LLVM does not look that up either."""
        comparison = self.comparison
        has_renames = self._dotted and any(proposal.rename for proposal in comparison.proposals.values())
        for row, function in self.named_functions() if has_renames else ():
            name = function.name_in_build if comparison.is_renamed(function) else None
            is_cut = name and llvm_lookup_name(name, self._policy(name), keeps_unique=True) != name
            if name and is_cut and not function.traits & GCC_DISCRIMINATORS:
                self.block_top_level(row, self._why_dotted(name))
        super().propose()

    def _look_up(self, row: int, function: ProfiledFunction) -> None:
        name = function.name
        if function.traits & GCC_DISCRIMINATORS or not function.is_profiled:
            return
        if is_extracted(name) or is_shared_outline(name):
            function.gap = _SPLIT_OFF
            self.block_everywhere(row, SPLIT_OFF)
        elif whole := self.comparison.binder.definitions(coroutine_of(name) or ""):
            function.define(self.program, [*whole, *function.definitions])
            self.block_everywhere(row, COROUTINE_PART)
        elif name in self._versioned and function.gap:
            self.block_everywhere(row, MULTIVERSIONED)  # only the dispatcher has this name
        elif not function.definitions or is_startup_function(name):
            return
        elif (policy := self._policy(name)) != "none" and not self._keeps_unique and unique_suffix(name):
            self.block_everywhere(row, HASHED_UNIQUE if self.profile.hashed_names else UNMARKED_UNIQUE)
        elif llvm_lookup_name(name, policy, keeps_unique=True) != name:
            # A callee is looked up by its whole name, so the inlined copies are found.
            self.block_top_level(row, self._why_dotted(name))
        elif policy != "all":
            return
        elif name in self._versioned:
            self.block_top_level(row, MULTIVERSIONED)
        elif name in self._rivals and self.comparison.binder.definitions(name):
            self.block_top_level(row, MAY_BE_SKIPPED)
        elif self._rivals[name] > 1:
            self.block_top_level(row, SKIPPED)

    def _is_rival(self, name: str) -> bool:
        is_early = self._policy(name) == "all" and "." in source_name(name)
        return is_early and bool(self.comparison.binder.definitions(name))

    def _why_dotted(self, name: str) -> Cause:
        if _OPENMP.search(name):
            return OPENMP_REGION
        return MULTIVERSIONED if name.partition(".")[0] in self._versioned else DOTTED

    def _policy(self, name: str) -> str:
        """Clang spares the name of a function that it made unique, but not those of its regions."""
        is_spared = (unique_suffix(name) or AWAIT_WRAPPER in name) and not _OPENMP.search(name)
        return self._stated_policies.get(name, "selected" if is_spared else "all")

    @cached_property
    def _stated_policies(self) -> dict[str, str]:
        functions = (function for module in self.program.ir_modules for function in module.functions)
        return {f.symbol: f.suffix_policy for f in functions if f.suffix_policy != "all"}

    def _doubt_coroutines(self) -> None:
        """The wrappers are rivals, as regions are to their function. They may leave no trace in the build."""
        if not any(unit.clang_major in _CLANGS_THAT_CUT_WRAPPERS for unit in self._units):
            return
        coroutines = {name.partition(".")[0] for name in self._dotted if AWAIT_WRAPPER in name}
        coroutines |= self.program.coroutines
        for row, function in self.named_functions() if coroutines else ():
            if function.name in coroutines and not all(
                _NO_CALL_GRAPH in one for one in self._commands(function)
            ):
                self.block_top_level(row, COROUTINE_MAY_BE_SKIPPED)

    def _commands(self, function: ProfiledFunction) -> Iterator[str]:
        """What each of its definitions records of its flags."""
        program = self.program
        for body in (program.function_host[one] for one in function.definitions):
            if body != ABSENT:
                unit, target = program.body_unit[body], program.targets[program.body_target[body]]
                yield " ".join([unit.producer, *target.recorded_commands] if unit else target.commands())
