"""The top level of a module: its definitions, declarations and aliases."""

import re
from functools import cached_property
from typing import NamedTuple

from samplecheck.programs.ir.metadata import Metadata
from samplecheck.programs.ir.syntax import NAME, STRING, malformed, not_ir, symbol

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
_ALIAS = re.compile(
    rf'\n@({NAME}) = (?:[\w()]++ )*?(alias|ifunc) (?:[^"@\n]++|{STRING})*+@({NAME})',
)
_ATTRIBUTE_GROUP = re.compile(r"\n[ \t]*+attributes (#\d+) = (.*)")
_GROUP_REFERENCE = re.compile(r" (#\d+)")
_SUFFIX_POLICY = re.compile(r'"sample-profile-suffix-elision-policy"="(\w*)"')
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")
_TRIPLE = re.compile(r'\ntarget triple = "([^-"\n]*)')
_SOURCE_NAME = re.compile(rf"\nsource_filename = ({STRING})")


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
    def metadata(self) -> Metadata:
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
