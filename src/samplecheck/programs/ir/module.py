"""A module outside its bodies: the definitions, declarations and aliases, and the metadata."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.model.code import Frame, Stack
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.probes import Descriptor
from samplecheck.model.profile import MAX_INLINE_DEPTH
from samplecheck.model.targets import NO_FILE, SourceFile
from samplecheck.programs.ir.syntax import NAME, STRING, malformed, not_ir, symbol, unquote

# Each match starts at the line break before it: a literal prefix makes the search quick.
_DEFINE = re.compile(r"\n[ \t]*+define ")
_HEADER = re.compile(
    rf'(?:[^"@\n]++|{STRING})*+@({NAME})[ \t]*+(\((?:[^";\n]++|{STRING})*+)(?:;.*+)?(\s*+\{{(?=\s))?'
)
_LINKAGE = re.compile(r"private|internal|available_externally|weak|linkonce")
_WEAK_ALIAS = re.compile(rf"\n@({NAME}) = (?:weak|linkonce)(?:\w*+ )+?alias ")
_THUNK = re.compile(r"\s*+(?:%\w++ = )?(?:must)?tail call .*+\s++ret .*+")
_BODY_END = re.compile(r"\n[ \t]*+(?:(\})|define )")
_FOREIGN_LINE = re.compile(
    r"\n[ \t]*+(?![;\n]|\Z|!.*[)}][ \t]*+(?:;.*+)?$|[@%$^].* = |\*\*\* IR Dump"
    r"|(?:declare|attributes|target|source_filename|module asm|uselistorder\w*)\b)",
    re.MULTILINE,
)
_DECLARATION = re.compile(rf'\n[ \t]*+declare (?:[^"@\n]++|{STRING})*+@({NAME})')
_ALIAS = re.compile(rf'\n@({NAME}) = (?:[\w()]++ )*?(alias|ifunc) (?:[^"@\n]++|{STRING})*+@({NAME})')
_ATTRIBUTE_GROUP = re.compile(r"\n[ \t]*+attributes (#\d+) = (.*)")
_GROUP_REFERENCE = re.compile(r" (#\d+)")
_SUFFIX_POLICY = re.compile(r'"sample-profile-suffix-elision-policy"="(\w*)"')
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")
_TRIPLE = re.compile(r'\ntarget triple = "([^-"\n]*)')
_SOURCE_NAME = re.compile(rf"\nsource_filename = ({STRING})")

_NODE = re.compile(r"\n[ \t]*+(![-\w.]++) = (?:distinct )?(.*)")
_FIELD = re.compile(rf"\b(\w++): *+({STRING}|[^,)\s]++)")
# Most nodes are locations in just this form, and one match is three times as quick as `_FIELD`.
_USUAL_LOCATION = re.compile(
    r"!DILocation\(line: (\d{1,9})(?:, column: \d++)?, scope: (!\d++)(?:, inlinedAt: (!\d++))?\)"
)
_REFERENCE = re.compile(r"!\d++")
_REFERENCE_IN_CODE = re.compile(rf"{STRING}|;.*|(!\d++)")
_SUMMARY_FIELD = re.compile(r'!\{!"(\w++)", (?:!"(\w++)"|i64 (-?\d{1,20}))\}')
_DESCRIPTOR = re.compile(rf"!\{{i64 (-?\d{{1,19}}), i64 (-?\d{{1,19}}), !({STRING})")
_CUTOFF = re.compile(r"!\{i32 (\d{1,9}), i64 (\d{1,20}),")

_LARGEST_NUMBER = 0xFFFFFFFF

_Place = tuple[str, ...]
"""A location's line, scope and `inlinedAt`. Many locations differ only in their column."""


class Definition(NamedTuple):
    symbol: str
    linkage: str
    header: str
    """From the parameters to the brace."""
    start: int
    end: int
    """The body's extent in the text."""

    @property
    def subprogram(self) -> str | None:
        found = _SUBPROGRAM.search(self.header)
        return found[1] if found else None


class Module:
    """Text as LLVM prints it: one instruction or entity to a line, save where LLVM breaks lines."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        # The added line break stands for the start of the text.
        self.text = text = "\n" + text
        self.definitions: list[Definition] = []
        outside = []
        position = 0
        while define := _DEFINE.search(text, position):
            outside.append(self._top_level(position, define.start()))
            self.definitions.append(self._definition(define.end()))
            position = text.index("}", self.definitions[-1].end) + 1
        outside.append(self._top_level(position, len(text)))
        top_level = "".join(outside)

        self.declarations = {symbol(name) for name in _DECLARATION.findall(top_level)}
        indirect = [(symbol(name), kind, symbol(target)) for name, kind, target in _ALIAS.findall(top_level)]
        self.aliases = {name: target for name, kind, target in indirect if kind == "alias"}
        self.weak_symbols = {d.symbol for d in self.definitions if d.linkage in ("weak", "linkonce")}
        self.weak_symbols.update(map(symbol, _WEAK_ALIAS.findall(top_level)))
        self.strong_symbols = {d.symbol for d in self.definitions if d.linkage == "external"}
        self.indirect_symbols = {name for name, _, _ in indirect}
        self._attributes = dict(_ATTRIBUTE_GROUP.findall(top_level))
        self.architecture = found[1] if (found := _TRIPLE.search(top_level)) else "unknown"
        self.source_name = symbol(found[1]) if (found := _SOURCE_NAME.search(top_level)) else ""
        self.has_probes = "\n!llvm.pseudo_probe_desc = " in top_level
        self.is_flow_sensitive = "\n@__llvm_fs_discriminator__ = " in top_level

    @cached_property
    def metadata(self) -> "Metadata":
        return Metadata(self.text, {d.subprogram: d.symbol for d in self.definitions if d.subprogram})

    def release(self) -> None:
        """Drop the decoded metadata, which is several times the size of its text, until its next use."""
        self.__dict__.pop("metadata", None)

    def attributes(self, definition: Definition) -> str:
        groups = (self._attributes.get(group, "") for group in _GROUP_REFERENCE.findall(definition.header))
        return " ".join([definition.header, *groups])

    def suffix_policy(self, definition: Definition) -> str:
        found = _SUFFIX_POLICY.search(self.attributes(definition))
        return found[1] if found else "all"

    def is_thunk(self, definition: Definition) -> bool:
        """Whether it only passes its arguments on, as a function that was merged into its twin does."""
        return bool(_THUNK.fullmatch(self.text, definition.start, definition.end))

    def _top_level(self, start: int, end: int) -> str:
        if foreign := _FOREIGN_LINE.search(self.text, start, end):
            if self.text.find("\n", foreign.end()) < 0:
                raise malformed(self.text, foreign.end(), "the file ends in the middle of a line")
            raise not_ir(self.text, foreign.end())
        return self.text[start:end]

    def _definition(self, start: int) -> Definition:
        header = _HEADER.match(self.text, start)
        if not header or not (header[3] or header[2].rstrip().endswith("{")):
            raise malformed(self.text, start, "the function's header is incomplete")
        name = symbol(header[1])
        end = _BODY_END.search(self.text, header.end())
        if not end or not end[1]:
            raise malformed(self.text, start, f"the body of {name} has no end")
        linkage = _LINKAGE.match(self.text, start)
        return Definition(name, linkage[0] if linkage else "external", header[2], header.end(), end.start())


class Subprogram(NamedTuple):
    name: str
    """The linkage name, or failing that the plain one."""
    own_name: str
    """The name of its out-of-line copy. The symbol supplies it where there is no linkage name."""
    line: int
    scope_line: int
    """The line of its opening brace; 0 if unknown."""
    file: SourceFile


class _Scope(NamedTuple):
    subprogram: Subprogram
    discriminator: int
    file: SourceFile


class Metadata:
    """From a `!dbg` attachment to an inline stack. Nodes are decoded on first use."""

    def __init__(self, text: str, symbols: dict[str, str]) -> None:
        """`symbols` has the symbol of the definition that each subprogram describes."""
        self._text = text
        self._symbols = symbols
        nodes = _NODE.findall(text)
        self._nodes: dict[str, str] = dict(nodes)
        if len(self._nodes) < len(nodes):
            node = next(node for node, count in Counter(node for node, _ in nodes).items() if count > 1)
            offset = text.rfind(f"{node} = ") + 1
            raise malformed(text, offset, f"{node} is defined twice, as if two modules were joined")
        self._stacks: dict[_Place, Stack] = {}
        self._scopes: dict[str, _Scope] = {}
        self._files: dict[str | None, SourceFile] = {None: NO_FILE, "null": NO_FILE}

    def check_references(self) -> None:
        """Metadata comes last, so this finds a file that was cut off between two lines."""
        if set(_REFERENCE.findall(self._text)) <= self._nodes.keys():
            return
        for found in _REFERENCE_IN_CODE.finditer(self._text):
            if found[1] and found[1] not in self._nodes:
                raise malformed(self._text, found.start(), f"{found[1]} is used but never defined")

    def compile_units(self) -> list[dict[str, str]]:
        return [self._fields(node, "!DICompileUnit(") for node in self._members("!llvm.dbg.cu")]

    def identification(self) -> str:
        """The compiler's name, which is there without debug information too."""
        return " ".join(self._nodes.get(node, "") for node in self._members("!llvm.ident"))

    def commands(self) -> list[str]:
        recorded = [self._nodes.get(node, "") for node in self._members("!llvm.commandline")]
        recorded += [unit.get("flags", "") for unit in self.compile_units()]
        return list(dict.fromkeys(unquote(text) for node in recorded for text in re.findall(STRING, node)))

    def probe_descriptors(self) -> Iterator[Descriptor]:
        for node in self._members("!llvm.pseudo_probe_desc"):
            if not (found := _DESCRIPTOR.match(self._nodes.get(node, ""))):
                raise self._error(node, "is no probe descriptor")
            yield Descriptor(int(found[1]), int(found[2]), symbol(found[3]))

    def count_thresholds(self) -> dict[int, int]:
        cutoffs = (
            _CUTOFF.match(self._nodes.get(cutoff, ""))
            for field in self._summary_fields()[-1:]
            for detailed in self._members(field)[:1]
            for cutoff in self._members(detailed)
        )
        return {int(found[1]): int(found[2]) for found in cutoffs if found}

    def profile_summary(self) -> dict[str, str]:
        """Its words and whole numbers, by their keys. Empty if the module has loaded no profile."""
        fields = (_SUMMARY_FIELD.match(self._nodes.get(field, "")) for field in self._summary_fields())
        return {found[1]: found[2] or found[3] for found in fields if found}

    def _summary_fields(self) -> list[str]:
        return [
            field
            for flag in self._members("!llvm.module.flags")
            if '!"ProfileSummary"' in self._nodes.get(flag, "")
            for summary in self._members(flag)[:1]
            for field in self._members(summary)
        ]

    def subprogram(self, node: str) -> Subprogram:
        return self._scope(node).subprogram

    def stack(self, location: str) -> Stack:
        inner: list[tuple[_Place, Frame]] = []
        place = self._place(location)
        while place not in self._stacks:
            line, scope, caller = place
            subprogram, discriminator, file = self._scopes.get(scope) or self._scope(scope)
            name = subprogram.name if caller else subprogram.own_name
            frame = Frame(name, subprogram.line, int(line), discriminator, file)
            if not caller:
                self._stacks[place] = (frame,)
            elif len(inner) < MAX_INLINE_DEPTH:
                inner.append((place, frame))
                place = self._place(caller)
            else:
                break
        stack = self._stacks.get(place, ())
        if not stack or len(stack) + len(inner) > MAX_INLINE_DEPTH:
            raise self._error(location, f"is inlined into itself, or over {MAX_INLINE_DEPTH} deep")
        for place, frame in reversed(inner):
            stack = self._stacks[place] = (*stack, frame)
        return stack

    def _place(self, node: str) -> _Place:
        if usual := _USUAL_LOCATION.match(self._nodes.get(node, "")):
            return usual.groups("")
        fields = self._fields(node, "!DILocation(")
        caller = fields.get("inlinedAt", "").removeprefix("null")
        return str(self._number(node, fields, "line")), self._required(node, fields, "scope"), caller

    def _scope(self, start: str) -> _Scope:
        blocks: dict[str, dict[str, str]] = {}
        node = start
        while node not in self._scopes:
            if node in blocks:
                raise self._error(node, "is its own scope")
            if self._nodes.get(node, "").startswith("!DISubprogram("):
                self._add_subprogram(node)
            else:
                blocks[node] = self._fields(node, ("!DILexicalBlock", "!DICommonBlock("))
                node = self._required(node, blocks[node], "scope")
        subprogram = self._scopes[node].subprogram
        for node, fields in blocks.items():
            # Only the immediate scope gives a discriminator.
            discriminator = self._number(node, fields, "discriminator")
            self._scopes[node] = _Scope(subprogram, discriminator, self.file(fields))
        return self._scopes[start]

    def _add_subprogram(self, node: str) -> None:
        fields = self._fields(node, "!DISubprogram(")
        linkage_name = symbol(fields.get("linkageName", ""))
        name = linkage_name or unquote(fields.get("name", ""))
        own_name = linkage_name or source_name(self._symbols.get(node, name))
        file = self.file(fields)
        line, scope_line = (self._number(node, fields, key) for key in ("line", "scopeLine"))
        self._scopes[node] = _Scope(Subprogram(name, own_name, line, scope_line, file), 0, file)

    def file(self, owner: dict[str, str]) -> SourceFile:
        node = owner.get("file")
        if node is not None and node not in self._files:
            fields = self._fields(node, "!DIFile(")
            path, directory = (unquote(fields.get(key, "")) for key in ("filename", "directory"))
            self._files[node] = SourceFile(path, directory)
        return self._files[node]

    def _members(self, node: str) -> list[str]:
        return _REFERENCE.findall(self._nodes.get(node, ""))

    def _fields(self, node: str, kinds: str | tuple[str, ...]) -> dict[str, str]:
        text = self._nodes.get(node, "")
        if not text.startswith(kinds):
            wanted = kinds.strip("!(") if isinstance(kinds, str) else "scope"
            raise self._error(node, f"is used as a {wanted}, but is none")
        return dict(_FIELD.findall(text))

    def _required(self, node: str, fields: dict[str, str], key: str) -> str:
        if key not in fields:
            raise self._error(node, f"has no {key}")
        return fields[key]

    def _number(self, node: str, fields: dict[str, str], key: str) -> int:
        digits = fields.get(key, "0")
        if len(digits) <= 10 and digits.isdecimal() and (number := int(digits)) <= _LARGEST_NUMBER:
            return number
        raise self._error(node, f"has a {key} that is not a 32-bit number")

    def _error(self, node: str, complaint: str) -> MalformedError:
        offset = self._text.find(f"\n{node} = ")
        if offset < 0:
            offset = self._text.find(node)
        return malformed(self._text, offset + 1, f"{node[:40]} {complaint}")
