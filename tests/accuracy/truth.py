"""Ground truth, from both source trees: which samples still point at their own line.

A sample is fresh when every frame of its inline stack names a function that still
exists and an offset that still leads to the same source line, and the compiler still
puts that code there. Records that never lay inside their function (line 0, or a line
of another file) count neither way.
"""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Frame = tuple[str, int]  # function, line offset
Site = tuple[str, int, str]  # a frame and what it calls; "" stands for any code

_DEFINITION = re.compile(r'^define [^@\n]*@"?([^"(]+)[^\n]*!dbg !(\d+) \{$(.*?)^\}', re.M | re.S)
_CALL = re.compile(r'\b(?:call|invoke) [^@]*@"?([^"(]+)')


@dataclass(frozen=True)
class Definition:
    file: Path
    line: int


def read_samples(profile: Path) -> Counter[tuple[Frame, ...]]:
    """Samples of a plain llvm-profgen text profile, by inline stack."""
    samples: Counter[tuple[Frame, ...]] = Counter()
    names: list[str] = []
    callers: list[Frame] = []
    for line in profile.read_text().splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if depth == 0:
            names, callers = [line.rsplit(":", 2)[0]], []
        elif not line.lstrip().startswith("!"):
            location, value = line.split()[:2]
            del names[depth:], callers[depth - 1 :]
            frame = (names[-1], int(re.split("[.:]", location)[0]))
            if not value.isdigit():
                names.append(value.rsplit(":", 1)[0])
                callers.append(frame)
            else:
                samples[(*callers, frame)] += int(value)
    return +samples


def read_definitions(ir_files: list[Path], tree: Path) -> dict[str, list[Definition]]:
    """Where each function starts. Static functions of different files may share a name."""
    found: dict[str, list[Definition]] = defaultdict(list)
    for ir_file in ir_files:
        text = ir_file.read_text()
        files = dict(re.findall(r'^!(\d+) = !DIFile\(filename: "([^"]*)"', text, re.M))
        for fields in re.findall(r"distinct !DISubprogram\((.*)", text):
            name = re.search(r'linkageName: "([^"]*)"', fields) or re.search(r'name: "([^"]*)"', fields)
            place = re.search(r"file: !(\d+), line: (\d+)", fields)
            if name and place:
                definition = Definition(tree / files[place[1]], int(place[2]))
                if definition not in found[name[1]]:
                    found[name[1]].append(definition)
    return dict(found)


def read_sites(ir_folder: Path) -> set[Site]:
    """Where the front end puts code and calls. Clang 22 gives a macro's argument another line than 19."""
    sites: set[Site] = set()
    for ir_file in ir_folder.glob("*.ll"):
        text = ir_file.read_text().replace("\n          to label", " to label")
        lines = dict(re.findall(r"^!(\d+) = .*?!DI(?:Location|Subprogram)\(.*?\bline: (\d+)", text, re.M))
        for name, start, body in _DEFINITION.findall(text):
            for instruction, location in re.findall(r"^(.*), !dbg !(\d+)", body, re.M):
                offset = int(lines[location]) - int(lines.get(start, 0))
                call = _CALL.search(instruction)
                sites |= {(name, offset, ""), (name, offset, call[1] if call else "")}
    return sites


def inside_their_functions(
    samples: Counter[tuple[Frame, ...]], definitions: dict[str, list[Definition]]
) -> Counter[tuple[Frame, ...]]:
    """Drop samples whose offset lies past the end of their function."""
    length = function_lengths(definitions)
    return Counter({stack: n for stack, n in samples.items() if all(o < length(f) for f, o in stack)})


def function_lengths(definitions: dict[str, list[Definition]]) -> Callable[[str], int]:
    """By name, the number of lines up to the start of the file's next function."""
    starts: dict[Path, set[int]] = defaultdict(set)
    for name, places in definitions.items():
        for place in places:
            if not name.startswith("_ZZ"):  # a lambda or local class does not end its function
                starts[place.file].add(place.line)

    @cache
    def length(name: str) -> int:
        lengths = [
            min((s for s in starts[place.file] if s > place.line), default=len(source_lines(place.file)))
            - place.line
            for place in definitions.get(name, [])
        ]
        return max(lengths, default=0)

    return length


def judge(
    samples: Counter[tuple[Frame, ...]],
    old: dict[str, list[Definition]],
    new: dict[str, list[Definition]],
    vacated: set[Site],
) -> dict[str, object]:
    """Freshness of the whole profile, and each function's own share of lost samples.

    `vacated` are the sites that another compiler leaves empty although the source is the same.
    """
    span: Counter[str] = Counter()
    for stack in samples:
        for name, offset in stack:
            span[name] = max(span[name], offset)
    kept = {
        name: {
            offset
            for before in old[name]
            for after in new.get(name, [])
            for offset in _unmoved_offsets(before, after, last)
        }
        for name, last in span.items()
    }
    fresh = 0
    through: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for stack, count in samples.items():
        callees = [*(name for name, _ in stack[1:]), ""]
        culprits = {
            name
            for (name, offset), callee in zip(stack, callees, strict=True)
            if offset not in kept[name] or (name, offset, callee) in vacated
        }
        fresh += 0 if culprits else count
        through.update(dict.fromkeys({name for name, _ in stack}, count))
        lost.update(dict.fromkeys(culprits, count))
    return {
        "freshness": round(100 * fresh / samples.total(), 2),
        "samples": samples.total(),
        "functions": {name: {"samples": n, "lost": lost[name]} for name, n in through.most_common()},
    }


def _unmoved_offsets(before: Definition, after: Definition, last: int) -> set[int]:
    old = source_lines(before.file)[before.line - 1 : before.line + last + 10]
    new = source_lines(after.file)[after.line - 1 : after.line + last + 10]
    unmoved = {i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a == b and len(a) > 24}
    for tag, i1, i2, j1, j2 in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        edited_in_place = tag == "replace" and i2 - i1 == j2 - j1
        if i1 == j1 and (tag == "equal" or edited_in_place):
            unmoved.update(range(i1, i2))
        elif tag == "replace":
            unmoved.update(i for i in range(max(i1, j1), min(i2, j2)) if _is_same_statement(old[i], new[i]))
    return unmoved


def _is_same_statement(old: str, new: str) -> bool:
    """Perhaps with other names for its variables, which the diff takes for a part of a larger edit."""
    return len(old) > 24 and difflib.SequenceMatcher(None, old, new, autojunk=False).ratio() >= 0.75


@cache
def source_lines(file: Path) -> list[str]:
    return [line.strip() for line in file.read_text(errors="replace").split("\n")]
