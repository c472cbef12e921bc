"""One name for each callee, whichever alias, clone or variant a profile or a program happens to name."""

import re
from typing import Final

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model.names.mangling import without_structor_variants
from samplecheck.model.names.suffixes import AWAIT_WRAPPER, is_part, is_shared_outline, source_name
from samplecheck.model.program import Program

# Calls that optimisers add, drop and exchange for each other.
_LIBRARY_CALL: Final = re.compile(
    r"""__\w+ | _Unwind_\w+ | _Z(nw|na|dl|da)\w+
    | mem(cpy|pcpy|move|set|cmp|chr) | bcmp | bzero | (m|c|re)alloc | free
    | st[rp]n?(cpy|cat|len|cmp|chr|rchr|str|dup) | f?puts | f?putc | putchar | fwrite | (f|s|sn)?printf
    | (sqrt|cbrt|pow|exp|exp2|exp10|log|ldexp|sin|cos|sincos)[fl]?
    | (floor|ceil|round|trunc|rint|fmod|fmin|fmax)[fl]?""",
    re.VERBOSE,
)


class CalleeNames:
    """Each method returns an empty name for a callee that says nothing about the source."""

    def __init__(self, program: Program, functions: ProfiledFunctions) -> None:
        self._program = program
        self._functions = functions
        # Kernels and libraries give their own functions such names, and the compiler adds no calls to those.
        self._own = {
            f.name for f in functions.every if f.name.startswith("__") and f.definitions and f.is_profiled
        }
        self._common: dict[str, str] = {}
        self._of_definition: list[str | None] = [None] * len(program.function_name)
        self._spelled: dict[str, str] = {}
        # The profile's callees that the program does not know at all.
        self.strangers: dict[str, ProfiledFunction] = {}

    def of_program(self, name: str) -> str:
        common = self._common.get(name)
        if common is None:
            source = source_name(name)
            common = self._program.aliases.get(source, [source])[0]
            if (_is_library_call(source) and source not in self._own) or is_shared_outline(source):
                common = ""
            elif common.startswith("_Z"):
                common = without_structor_variants(common)
            self._common[name] = common
            self._spelled.setdefault(common, source)
        return common

    def of_profile(self, name: int) -> str:
        return self.of_function(self._functions.of_name(name))

    def of_function(self, function: ProfiledFunction) -> str:
        """A renamed function goes by its new name."""
        program = self._program
        if function.definitions:
            row = function.definitions[0]
            known = self._of_definition[row]
            if known is None:
                known = self._of_definition[row] = self.of_program(program.name_of(row))
            return known
        common = self.of_program(function.name)
        if function.is_missing and function.name not in program.imports:
            self.strangers[common] = function
        return common

    def of_target(self, name: int, written: str) -> str:
        return "" if is_part(written) else self.of_profile(name)

    def linkage_name(self, common: str) -> str:
        """A real name of the callee, for messages."""
        return self._spelled[common]


def _is_library_call(name: str) -> bool:
    return AWAIT_WRAPPER in name or bool(_LIBRARY_CALL.fullmatch(name))
