"""Skips the template arguments and parameters that make up most of a demangled name."""

from mypy_extensions import i64


def skip_brackets(text: bytes, start: i64) -> i64:
    """The index after the bracket that closes the `<` or `(` at `start`."""
    angles: i64 = 0
    parentheses: i64 = 0
    for index in range(start, i64(len(text))):
        character: i64 = text[index]
        if character > ord(">"):
            continue  # as every letter is
        if character == ord("("):
            parentheses += 1
        elif character == ord(")"):
            parentheses -= 1
        elif parentheses:
            continue  # where `<` and `>` may be comparisons
        elif character == ord("<"):
            angles += 1
        elif character == ord(">") and text[index - 1] != ord("-"):
            angles -= 1
        if angles <= 0 and parentheses <= 0:
            return index + 1
    return len(text)
