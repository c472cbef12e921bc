"""The instructions and blocks of one definition."""

import re
from collections.abc import Iterable, Iterator

from samplecheck.errors import MalformedError, reading
from samplecheck.model.code import Block, Body, Call, Cfg, Instruction, InstructionKind
from samplecheck.programs.ir.module import Definition, Module
from samplecheck.programs.ir.syntax import NAME, STRING, malformed, not_ir, symbol, unquote, without_comments

DAMAGED = "the IR is damaged or cut off: generate it again"

# LLVM breaks lines inside `invoke`, `callbr`, `landingpad` and `switch`.
_CONTINUATION = r"\n\s*+(?:to |unwind |catch |filter |cleanup(?![-\w$.:])|i\d++ |label |\])"
_LINE = re.compile(
    rf"\n[ \t]*+(?:(?P<label>{NAME}):"
    rf"|(?:%{NAME} *+= *+)?(?:(?:|must|no)tail )?(?P<opcode>[a-z_]++)(?![^\s,])"
    rf"(?P<operands>.*+(?:{_CONTINUATION}.*+)*+)"
    r"|(?!#dbg_)(?P<foreign>[^;\s]))"
)
_CALLEE = re.compile(
    rf'(?:{STRING}|[-\w$.]++|[^-\w$."])*?'
    rf"(?:@(?P<symbol>{NAME})(?: ?\(|(?P<cast> to ))|(?P<pointer>%{NAME}\()"
    r"| asm |\)\(| (?:null|undef|poison)\()"
)
_SUCCESSOR = re.compile(rf"\blabel %({NAME})|{STRING}")

_CALLS = frozenset(["call", "invoke", "callbr"])
_TERMINATORS = frozenset(
    "ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable".split()  # noqa: SIM905
)
# These leave no instruction behind, so their lines would seem to have code that no sample can hit.
_MARKERS = ("llvm.dbg.", "llvm.lifetime.", "llvm.pseudoprobe")


Statement = tuple[str, InstructionKind, str | None]
"""An `Instruction` whose location is still the name of a metadata node."""

_TOKEN = re.compile(rf"[%@]?(?:{STRING}|[-\w$.]++)|[][(){{}}<>,]")
_RESULT = re.compile(r"\s*+%(?:(\d++) *+=)?")
# Only attributes and the return type come before the callee. `void (i32)*` is a pointer.
_VOID_CALL = re.compile(r"[^@%]*?\bvoid (?!\([^@%]*\)\*)")
_WITHOUT_VALUE = frozenset(
    "store fence ret br switch indirectbr resume catchret cleanupret unreachable".split()  # noqa: SIM905
)


class IrBody(Body):
    def __init__(self, module: Module, definition: Definition) -> None:
        self._module = module
        self._definition = definition

    def statements(self) -> list[Statement]:
        """The distinct ones, in order. Raises `MalformedError`."""
        return list(dict.fromkeys(filter(None, map(self._statement, self._lines()))))

    def calls(self) -> list[Call]:
        stack = self._module.metadata.stack
        return [
            Call(next(reversed(stack(location)), None), callee)
            for location, kind, callee in self.statements()
            if callee or kind is InstructionKind.INDIRECT_CALL
        ]

    def cfg(self) -> Cfg:
        with reading(self._module.path, DAMAGED):
            return self._cfg()

    def _lines(self) -> Iterator[re.Match[str]]:
        return _LINE.finditer(self._module.text, self._definition.start, self._definition.end)

    def _statement(self, line: re.Match[str]) -> Statement | None:
        _, opcode, operands, foreign = line.groups("")
        if foreign:
            raise not_ir(self._module.text, line.start() + 1)
        if ";" in operands:
            operands = without_comments(operands)
        _, has_location, attachments = operands.rpartition(", !dbg ")
        if not has_location or '"' in attachments:
            return None
        location = attachments.partition(",")[0].strip()
        if opcode not in _CALLS:
            kind = InstructionKind.SKIPPED if opcode in ("br", "phi") else InstructionKind.PLAIN
            return location, kind, None
        call = _CALLEE.match(operands)
        if not call:
            raise self._error(line, "the call has no callee")
        if not call["symbol"]:
            kind = InstructionKind.INDIRECT_CALL if call["pointer"] else InstructionKind.OPAQUE_CALL
            return location, kind, None
        callee = symbol(call["symbol"])
        if callee.startswith("llvm."):
            kind = InstructionKind.SKIPPED if opcode == "call" else InstructionKind.PLAIN
            return None if callee.startswith(_MARKERS) else (location, kind, None)
        opaque = call["cast"] or callee in self._module.indirect_symbols
        return (location, InstructionKind.OPAQUE_CALL if opaque else InstructionKind.DIRECT_CALL, callee)

    def _cfg(self) -> Cfg:
        stack = self._module.metadata.stack
        blocks: list[tuple[str, list[Instruction], re.Match[str]]] = []
        unwritten = _unwritten_labels(self._definition.header, self._lines())
        label: str | None = None
        instructions: list[Instruction] = []
        for line in self._lines():
            if line["label"]:
                if label is not None:
                    raise self._error(line, "the block before this one has no terminator")
                label = unquote(line["label"])
                continue
            if line["opcode"] in ("uselistorder", "uselistorder_bb"):
                continue
            if label is None:
                label = next(unwritten, "")
            if statement := self._statement(line):
                location, kind, callee = statement
                instructions.append(Instruction(stack(location), kind, callee))
            if line["opcode"] in _TERMINATORS:
                blocks.append((label, instructions, line))
                label, instructions = None, []
        if label is not None or not blocks:
            raise malformed(self._module.text, self._definition.end + 1, "the last block has no terminator")

        indices = {label: index for index, (label, _, _) in enumerate(blocks)}
        dead_ends = {index for index, (_, _, end) in enumerate(blocks) if end["opcode"] == "unreachable"}
        finished = []
        for label, instructions, terminator in blocks:
            successors = self._successors(terminator, indices)
            unwinding = successors[1:] if terminator["opcode"] == "invoke" else ()
            unlikely = frozenset(dead_ends.intersection(successors).union(unwinding))
            finished.append(Block(tuple(dict.fromkeys(instructions)), successors, unlikely, label=label))
        return Cfg(tuple(finished))

    def _successors(self, terminator: re.Match[str], indices: dict[str, int]) -> tuple[int, ...]:
        names = _SUCCESSOR.findall(without_comments(terminator["operands"]))
        labels = [unquote(name) for name in names if name]
        for label in labels:
            if label not in indices:
                raise self._error(terminator, f"there is no block %{label}")
        return tuple(indices[label] for label in labels)

    def _error(self, line: re.Match[str], cause: str) -> MalformedError:
        return malformed(self._module.text, line.start() + 1, cause)


def _unwritten_labels(header: str, lines: Iterable[re.Match[str]]) -> Iterator[str]:
    """The numbers of the blocks that have no label, in order. It reads only as far as it is asked.

    LLVM numbers whatever has no name. Parameters, blocks and values share one series.
    """
    number = 0
    for parameter in _parameters(header):
        name = parameter[-1] if len(parameter) > 1 else ""
        number = _after(name[1:], number) if name.startswith("%") else number + 1
    starts_block = True
    for line in lines:
        label, opcode = line["label"], line["opcode"]
        if label:
            number, starts_block = _after(label, number), False
        elif opcode:
            if starts_block:
                yield str(number)
                number += 1
            if result := _RESULT.match(line[0]):
                number = _after(result[1] or "", number)
            elif opcode not in _WITHOUT_VALUE and not _VOID_CALL.match(line["operands"]):
                number += 1
            starts_block = opcode in _TERMINATORS


def _after(name: str, number: int) -> int:
    """A number that is written out can skip some. LLVM's have 32 bits."""
    return int(name) + 1 if name.isdecimal() and len(name) <= 10 else number


def _parameters(header: str) -> Iterator[list[str]]:
    """The words of each. A part in brackets leaves only its opening one."""
    words: list[str] = []
    depth = 0
    for token in _TOKEN.findall(header):
        if depth == 1 and token in ",)":
            if words and words != ["..."]:
                yield words
            if token == ")":
                return
            words = []
        elif depth == 1:
            words.append(token)
        depth += (token in "([{<") - (token in ")]}>")
