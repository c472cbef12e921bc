"""Seeded edits of a profiled Go program, with what they truly cost by the source alone."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from samplecheck.profiles.reader import read_profile

_INJECTED = ("runtime.asyncPreempt", "runtime.morestack", "runtime.newstack")
_CLOSURE = re.compile(r"(.+)\.func(\d+)")


@dataclass
class Edit:
    insertions: dict[Path, dict[int, list[str]]] = field(default_factory=dict)
    """The new lines below each line of each file."""
    words: dict[Path, set[str]] = field(default_factory=dict)
    """In each directory, the identifiers that get `Anew` at their end."""
    closures: set[str] = field(default_factory=set)
    """The functions that get a closure above their others."""

    def files(self):
        paths = {*self.insertions, *(path for folder in self.words for path in folder.glob("*.go"))}
        return {path: self._text(path) for path in sorted(paths)}

    def _text(self, path):
        below = self.insertions.get(path, {})
        lines = enumerate(path.read_text().split("\n"), 1)
        text = "\n".join(one for number, line in lines for one in (line, *below.get(number, ())))
        for word in self.words.get(path.parent, ()):
            text = re.sub(rf"\b{word}\b", f"{word}Anew", text)
        return text

    def new_line(self, function, line):
        below = self.insertions.get(Path(function.file), {})
        return line + sum(len(lines) for number, lines in below.items() if number < line)

    def new_name(self, function):
        name = function.name
        if (found := _CLOSURE.fullmatch(name)) and found[1] in self.closures:
            name = f"{found[1]}.func{int(found[2]) + 1}"
        for word in self.words.get(Path(function.file).parent, ()):
            name = re.sub(rf"(?<=\.){word}\b", f"{word}Anew", name)
        return name


class Truth:
    def __init__(self, subject):
        stacks = read_profile(str(subject.profile)).stacks
        self.functions = {function.name: function for function in stacks.functions.values()}
        self.edges = {
            edge: weight
            for edge, weight in stacks.edges().items()
            if edge.callee not in _INJECTED and self.functions[edge.caller].file.endswith(".go")
        }
        weights = Counter()
        for edge, weight in self.edges.items():
            weights.update({edge.caller: weight, edge.callee: weight})
        hottest = (self.functions[name] for name, _ in weights.most_common())
        self._editable = [function for function in hottest if Path(function.file).parent in subject.packages]

    def losses(self, edit):
        """The weight that each function's change loses."""
        lost = Counter()
        for (caller, offset, callee), weight in self.edges.items():
            function = self.functions[caller]
            start, line = (edit.new_line(function, function.start_line + at) for at in (0, offset))
            renamed = [name for name in (caller, callee) if edit.new_name(self.functions[name]) != name]
            if renamed or line - start != offset:
                lost[(*renamed, caller)[0]] += weight
        return lost

    def coverage(self, edit):
        return 100 - 100 * self.losses(edit).total() / sum(self.edges.values())

    def edit(self, kinds, seed):
        edit, rng = Edit(), random.Random(seed)
        for kind in kinds:
            getattr(self, f"_add_{kind}")(edit, rng)
        return edit

    def _add_lines(self, edit, rng):
        """Above some profiled call in half of the hottest callers."""
        calls = {
            f: [e.offset for e in self.edges if e.caller == f.name and e.offset > 0] for f in self._editable
        }
        callers = [function for function, offsets in calls.items() if offsets][:16]
        for function in rng.sample(callers, len(callers) // 2):
            above = function.start_line + rng.choice(calls[function]) - 1
            edit.insertions.setdefault(Path(function.file), {})[above] = ["// new"] * rng.randint(1, 4)

    def _add_renames(self, edit, rng):
        """Words that the package keeps to itself, and that name nothing but one function."""
        words = []
        for function in self._editable:
            word, folder = function.name.rpartition(".")[2], Path(function.file).parent
            text = "".join(path.read_text() for path in folder.glob("*.go") if "_test" not in path.name)
            is_declared_once = len(re.findall(rf"(?m)^func (?:\(.*?\) )?{re.escape(word)}\(", text)) == 1
            if word[0].islower() and word not in ("main", "init", "print") and is_declared_once:
                words.append((folder, word))
        for folder, word in rng.sample(words[:8], 2):
            edit.words.setdefault(folder, set()).add(word)

    def _add_closure(self, edit, rng):
        """At the top of the function around the hottest closure."""
        for function in self._editable:
            found, path = _CLOSURE.fullmatch(function.name), Path(function.file)
            lines = path.read_text().split("\n")
            first = max(
                n for n, line in enumerate(lines[: function.start_line], 1) if line.startswith("func ")
            )
            word = re.search(r"(\w+)\(.*\{$", lines[first - 1].removeprefix("func "))
            if found and word and found[1].endswith(f".{word[1]}") and found[1] in self.functions:
                below = edit.insertions.setdefault(path, {})
                below[first] = ["if hook != nil {", "hook = func() { println() }", "}", *below.get(first, ())]
                below[len(lines)] = ["var hook func()", ""]
                edit.closures.add(found[1])
                return
