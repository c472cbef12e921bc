import inspect
import pathlib

import regex

text = pathlib.Path(inspect.__file__).read_text()[:60_000]
for pattern in [
    r"\bclass\s+(\w+)\((.*?)\)",
    r"(?<=self\.)\w+",
    r"(?m)^\s*#.*$",
    r"(['\"])(?:\\.|(?!\1).)*\1",
]:
    assert regex.findall(pattern, text)
