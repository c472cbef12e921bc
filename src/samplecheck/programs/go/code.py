"""The calls of a Go program's bodies. Each is decoded once, when a function in it is asked for."""

import re
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from samplecheck.model.go_build import Copy
from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.go.scan import X86_INDIRECT_SIZE, FunctionTable, Runs, Transfer

if TYPE_CHECKING:
    from samplecheck.programs.machine.x86 import X86

# The linker's stepping stone for a call that is too far for one instruction.
_TRAMPOLINE = re.compile(r"(.+)[-+][0-9a-f]+-tramp\d+")


class GoCode:
    def __init__(
        self, image: ElfImage, text: int, table: FunctionTable, program: Program, wrappers: set[int]
    ) -> None:
        self._image, self._text, self._table = image, text, table
        self._program, self._wrappers = program, wrappers
        self._copies = cache(self._decode)
        self._callee = cache(self._function_behind)

    def copy(self, function: int, body: int) -> Copy:
        return self._copies(body)[function]

    def _decode(self, body: int) -> dict[int, Copy]:
        table = self._table
        code = self._image.bytes_at(self._text + table.entries[body], table.size(body))
        is_x86 = self._image.machine == "EM_X86_64"
        found = table.x86_transfers(body, code) if is_x86 else table.arm_transfers(body, code)
        if not table.records[body].is_assembly:  # where an indirect jump is a `switch`
            found = [one for one in found if not (one.is_jump and one.callee == ANY_CALLEE)]
        elif table.functions[body] not in self._wrappers:
            found = [one for one in found if one.is_jump]
        with self._image.reading():
            lines = table.lines(body)
            calls = [(one.pc, self._callee(one.callee)) for one in found if one.callee != ANY_CALLEE]
            indirect = [one for one in found if one.callee == ANY_CALLEE]
            pcs = self._instructions_among(indirect, code, lines) if is_x86 else [one.pc for one in indirect]
            return table.copies(body, lines, calls + [(pc, ANY_CALLEE) for pc in pcs])

    def _instructions_among(self, transfers: list[Transfer], code: bytes, lines: Runs) -> list[int]:
        """An instruction starts wherever the line changes, so little has to be disassembled."""
        real = []
        for run, group in groupby(transfers, lambda one: lines.run_at(one.pc)):
            start, ends = lines.start(run), [one.pc + X86_INDIRECT_SIZE for one in group]
            for op in self._x86.decode(code[start : ends[-1]], start):
                if op.mnemonic in ("call", "jmp") and op.target is None:
                    real.append(op.address)
        return real

    @cached_property
    def _x86(self) -> "X86":
        from samplecheck.programs.machine.x86 import X86

        return X86()

    def _function_behind(self, body: int) -> int:
        function = self._table.functions[body]
        found = _TRAMPOLINE.fullmatch(name) if "-tramp" in (name := self._program.name_of(function)) else None
        return self._by_name.get(found[1], function) if found else function

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {self._program.name_of(function): function for function in self._table.functions}
