"""Names and paths come from untrusted files. These make them fit to print."""

import re

# `decode_name` keeps a byte that is not UTF-8 as a lone surrogate.
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_BYTES = range(0xDC80, 0xDD00)


def _escape(character: str) -> str:
    if ord(character) in _ESCAPED_BYTES:
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def valid_text(text: str) -> str:
    """Spell each byte that is not UTF-8 as `\\xNN`."""
    return text if text.isascii() else _SURROGATE.sub(lambda found: _escape(found[0]), text)


def printable(text: str) -> str:
    """One line of visible characters: line breaks, escape codes and the like are spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
