"""LLVM's loader. It runs early, and looks each function up under its symbol cut at the first dot."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.loaders import causes
from samplecheck.analysis.matching.loaders.loader import Loader
from samplecheck.analysis.matching.outcomes import Outcomes
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.diagnostics import FUNCTIONS_NAMED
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
from samplecheck.model.targets import Compiler, Gap

_OPENMP = re.compile(r"\.omp[_.]")
_RESOLVER = ".resolver"
_FIRST_CLANG_TO_KEEP_WRAPPER_NAMES = 22
# Keeps the search for renames from guessing a successor.
_SPLIT_OFF = Gap(causes.SPLIT_OFF.code, causes.SPLIT_OFF.sentence, causes.SPLIT_OFF.remedy)


class LlvmLoader(Loader):
    def find_obstacles(self) -> None:
        program = self.program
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
        self._warn_of_coroutines()

    def apply(self, outcomes: Outcomes) -> None:
        """A new name is no use if LLVM does not look that up either."""
        for row, function in self.named_functions() if self._dotted and self.functions.renamed() else ():
            if function.rename and function.rename.is_repairable and function.definitions:
                name = self.program.name_of(function.definitions[0])
                if (
                    llvm_lookup_name(name, self._policy(name), keeps_unique=True) != name
                    and not function.traits & GCC_DISCRIMINATORS
                ):
                    self.block_top_level(row, self._why_dotted(name))
        super().apply(outcomes)

    def _look_up(self, row: int, function: ProfiledFunction) -> None:
        name = function.name
        if function.traits & GCC_DISCRIMINATORS or not function.is_profiled:
            return
        if is_extracted(name) or is_shared_outline(name):
            function.gap = _SPLIT_OFF
            self.block_everywhere(row, causes.SPLIT_OFF)
        elif whole := self.scheme.binder.definitions(coroutine_of(name) or ""):
            function.define(self.program, [*whole, *function.definitions])
            self.block_everywhere(row, causes.COROUTINE_PART)
        elif name in self._versioned and function.gap and not unique_suffix(name):
            self.block_top_level(row, causes.MULTIVERSIONED)  # only the dispatcher has this name
        elif not function.definitions or is_startup_function(name):
            return
        elif self.profile.hashed_names and unique_suffix(name) and self._policy(name) != "none":
            self.block_everywhere(row, causes.HASHED_UNIQUE)
        elif llvm_lookup_name(name, self._policy(name), keeps_unique=True) != name:
            # A callee is looked up by its whole name, so the inlined copies are found.
            self.block_top_level(row, self._why_dotted(name))
        elif self._policy(name) != "all":
            return
        elif name in self._versioned:
            self.block_top_level(row, causes.MULTIVERSIONED)
        elif name in self._rivals and self.scheme.binder.definitions(name):
            self.block_top_level(row, causes.MAY_BE_SKIPPED)
        elif self._rivals[name] > 1:
            self.block_top_level(row, causes.SKIPPED)

    def _is_rival(self, name: str) -> bool:
        is_early = "." in source_name(name) and self._policy(name) == "all"
        return is_early and bool(self.scheme.binder.definitions(name))

    def _why_dotted(self, name: str) -> Rename:
        if _OPENMP.search(name):
            return causes.OPENMP_REGION
        return causes.MULTIVERSIONED if name.partition(".")[0] in self._versioned else causes.DOTTED

    def _policy(self, name: str) -> str:
        """Clang spares the name of a function that it made unique, but not those of its regions."""
        is_spared = (unique_suffix(name) or AWAIT_WRAPPER in name) and not _OPENMP.search(name)
        return self._stated_policies.get(name, "selected" if is_spared else "all")

    @cached_property
    def _stated_policies(self) -> dict[str, str]:
        functions = (function for module in self.program.ir_modules for function in module.functions)
        return {f.symbol: f.suffix_policy for f in functions if f.suffix_policy != "all"}

    def _warn_of_coroutines(self) -> None:
        """A coroutine's `await_suspend` wrappers shorten to its name, as regions do to their function's."""
        coroutines = {name.partition(".")[0] for name in self._dotted if AWAIT_WRAPPER in name}
        majors = {unit.clang_major for unit in self._units} if coroutines else set()
        if any(major and major < _FIRST_CLANG_TO_KEEP_WRAPPER_NAMES for major in majors) and (
            names := [f.name for f in self.functions.every if f.name in coroutines and f.is_profiled]
        ):
            named = tuple(names[:FUNCTIONS_NAMED])
            self.scheme.warnings.append(replace(causes.COROUTINE_MAY_BE_SKIPPED, functions=named))
