"""The command lines that compilers record, and the sample profile that each one asks for."""

import re
from collections import Counter
from functools import cached_property
from posixpath import basename

from samplecheck.model.targets import Compiler, Target, Unit

_GCC_DEFAULT_PROFILE = "fbdata.afdo"
_FIRST_CLANG_TO_LOAD_AT_O0 = 20

# GCC joins its flags as they are, so a path goes on until the next flag.
_GCC_FLAG = re.compile(r" -f(no-)?auto-profile(?:=(.+?))?(?= -|$)")
# Clang puts a backslash before each space and backslash within an argument.
_CLANG_FLAG = re.compile(
    r" -(?<!\\ -)(Xclang -)?f(no-)?(?:profile-sample-use|auto-profile)(?:=((?:\\.|[^ \\])*+))?(?!\S)"
)
_CLANG_LEVEL = re.compile(r" -O(?<!\\ -O)(?<!-Xlinker -O)(\d*|[szg]|fast)(?!\S)")
_CLANG_RECORDS = re.compile(r" -grecord-(?:command-line|gcc-switches)(?!\S)")
_CLANG_STOPS_EARLY = re.compile(r" -disable-llvm-(?:passes|optzns)(?!\S)")
_ESCAPED = re.compile(r"\\(.)")


def profile_in(command: str, unit: Unit) -> str | None:
    """The path of the sample profile that `unit` was compiled with, if this is its command."""
    if unit.compiler is Compiler.GCC:
        flags = _GCC_FLAG.findall(command)
        paths = [_GCC_DEFAULT_PROFILE, *(path for _, path in flags if path)]
        return paths[-1] if flags and not flags[-1][0] else None

    # The driver settles its own flags, and then passes on those of `-Xclang`.
    flags = sorted(_CLANG_FLAG.findall(command), key=lambda flag: bool(flag[0]))
    paths = [path for _, _, path in flags if path]
    if not paths or flags[-1][1]:
        return None
    is_optimised = ["0", *_CLANG_LEVEL.findall(command)][-1] != "0"
    major = unit.clang_major
    if not is_optimised and major and major < _FIRST_CLANG_TO_LOAD_AT_O0:
        return None
    return _ESCAPED.sub(r"\1", paths[-1])


def stops_before_the_loader(command: str) -> bool:
    return bool(_CLANG_STOPS_EARLY.search(command))


class Commands:
    """Those of one target. The linker pools `.GCC.command.line`, so its lines do not say whose they are."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def of(self, unit: Unit) -> list[str]:
        """The commands of which one compiled the unit, as far as that can be told."""
        if unit.compiler is Compiler.CLANG:
            # A vendor's version can hold words that look like flags.
            if _CLANG_RECORDS.search(unit.producer):
                return [unit.producer]
            return self._by_operand.get(unit.name) or self._by_file_name.get(basename(unit.name), [])
        if unit.compiler is not Compiler.GCC or not unit.producer:
            return []
        if " -" in unit.producer:
            return [unit.producer]
        # GCC leaves out the source file. Among several units, one that recorded nothing would not show.
        found = [text for text in self._target.recorded_commands if text.startswith(f"{unit.producer} -")]
        is_telling = unit.producer in self._lone_producers or all(profile_in(text, unit) for text in found)
        return found if is_telling else []

    @cached_property
    def _lone_producers(self) -> set[str]:
        counts = Counter(unit.producer for unit in self._target.units)
        return {producer for producer, count in counts.items() if count == 1}

    @cached_property
    def _by_operand(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for command in self._target.recorded_commands:
            for word in command.replace("\\ ", "\0").split(" ")[1:]:
                if word[:1] != "-":
                    found.setdefault(word.replace("\0", " "), []).append(command)
        return found

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        """For units whose directory was remapped. A path that is some unit's name is that unit's alone."""
        taken = {unit.name for unit in self._target.units}
        found: dict[str, list[str]] = {}
        for operand, commands in self._by_operand.items():
            if operand not in taken:
                found.setdefault(basename(operand), []).extend(commands)
        return found
