"""Assembles the debug sections of PTX, which are lists of numbers and labels."""

import re
from collections import defaultdict

from samplecheck.files.cursor import Section
from samplecheck.model.tables import decode_name
from samplecheck.programs.device.ptx_syntax import NAME, malformed, without_comments

_NUMBER = r"-?(?:0[xX][0-9a-fA-F]{1,16}|\d{1,20})\b"
_ITEM = re.compile(
    rf"\.b(?P<bits>8|16|32|64)\b|(?P<label>{NAME})\s*+:|(?P<number>{_NUMBER})"
    rf"|(?P<symbol>\.?{NAME})(?:\s*+-\s*+(?P<minus>{NAME})|\s*+\+\s*+(?P<plus>{_NUMBER}))?|(?P<foreign>[^\s,])",
    re.ASCII,
)
_NEEDED = (".debug_info", ".debug_abbrev", ".debug_str")


class PtxSections:
    def __init__(self, sections: list[re.Match[str]], code_labels: dict[str, int]) -> None:
        """A symbol that is no label, such as a section or a variable, stands for 0."""
        self._data: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._labels = dict(code_labels)
        self._references: list[tuple[bytearray, int, int, re.Match[str]]] = []
        for section in sections:
            if section["section_name"] in _NEEDED:
                self._assemble(section)
        for data, offset, size, item in self._references:
            value = self._labels.get(item["symbol"], 0) - self._labels.get(item["minus"], 0)
            data[offset : offset + size] = _bytes(value + _number(item["plus"] or "0"), size)

    def section(self, name: str) -> Section:
        data = bytes(self._data[name])
        return Section(name, len(data), lambda offset, length: data[offset : offset + length], False)

    def string(self, label: str, offset: int) -> str:
        """Empty if `.debug_str` has none there."""
        if label != ".debug_str" and label not in self._labels:
            return ""
        data, start = self._data[".debug_str"], self._labels.get(label, 0) + offset
        return decode_name(bytes(data[start : max(data.find(0, start), 0)]))

    def _assemble(self, section: re.Match[str]) -> None:
        data = self._data[section["section_name"]]
        size = 0
        for item in _ITEM.finditer(without_comments(section["data"])):
            if item["bits"]:
                size = int(item["bits"]) // 8
            elif item["label"]:
                self._labels[item["label"]] = len(data)
            elif item["foreign"] or not size:
                raise malformed(section, f"{section['section_name']} holds {item[0]!r}, which is no data")
            elif item["number"]:
                data += _bytes(_number(item["number"]), size)
            else:
                self._references.append((data, len(data), size, item))
                data += bytes(size)


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _bytes(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")
