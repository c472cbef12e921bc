"""A sample profile as a list of records, and LLVM's text form of it. Nothing here comes from samplecheck."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

_BODY_LINE = re.compile(r"( +)(\d+)(?:\.(\d+))?: (.+)")


class Frame(NamedTuple):
    function: str
    offset: int
    discriminator: int

    @property
    def key(self):
        return self.offset, self.discriminator


@dataclass(frozen=True)
class Record:
    stack: tuple[Frame, ...]
    """The call sites from the outermost function inward, then the record's own line."""
    count: int
    targets: tuple[tuple[str, int], ...] = ()

    @property
    def instances(self):
        """What identifies each function or inlinee that it is in, outermost first."""
        return [(self.stack[:depth], frame.function) for depth, frame in enumerate(self.stack)]


@dataclass
class Instance:
    """By (offset, discriminator), its records, and by that and their name, its inlinees."""

    records: dict = field(default_factory=dict)
    inlinees: dict = field(default_factory=lambda: defaultdict(Instance))

    @property
    def total(self):
        own = sum(record.count for record in self.records.values())
        return own + sum(inlinee.total for inlinee in self.inlinees.values())


@dataclass(frozen=True)
class Profile:
    records: tuple[Record, ...]
    heads: dict[str, int]
    files: dict[str, str] = field(default_factory=dict)
    """The source file of each function, which only GCC 16 reads."""

    def sparse(self):
        """As from sampling without branch records: no record of count 0, and no call target."""
        return replace(self, records=tuple(replace(r, targets=()) for r in self.records if r.count))

    def functions(self):
        """The tree of each function, by its name."""
        functions = defaultdict(Instance)
        for record in self.records:
            frame, *inner = record.stack
            instance = functions[frame.function]
            for callee in inner:
                instance, frame = instance.inlinees[frame.key, callee.function], callee
            instance.records[frame.key] = record
        return functions


def stem(name):
    """Without suffixes such as `.part.0`. The `..` of Rust's legacy mangling starts none."""
    return re.sub(r"(?<!\.)\.(?!\.).*", "", name)


def parse_text(text):
    records, heads = [], {}
    functions, sites = [], []
    for line in text.splitlines():
        body = _BODY_LINE.fullmatch(line)
        if not body:
            name, _, head = line.rsplit(":", 2)
            functions, heads[name] = [name], int(head)
            continue
        depth = len(body[1])
        sites[depth - 1 :] = [Frame(functions[depth - 1], int(body[2]), int(body[3] or 0))]
        if body[4][0].isdigit():
            count, *calls = body[4].split()
            targets = tuple((name, int(n)) for name, n in (call.rsplit(":", 1) for call in calls))
            records.append(Record(tuple(sites), int(count), targets))
        else:
            functions[depth:] = [body[4].rsplit(":", 1)[0]]
    return Profile(tuple(sorted(records, key=lambda record: record.stack)), heads)


def as_text(profile):
    lines = []
    for name, function in profile.functions().items():
        lines += [f"{name}:{function.total}:{profile.heads.get(name, 0)}", *_body(function, " ")]
    return "".join(f"{line}\n" for line in lines)


def _body(instance, indent):
    for key, record in sorted(instance.records.items()):
        targets = "".join(f" {name}:{count}" for name, count in record.targets)
        yield f"{indent}{_key(*key)}: {record.count}{targets}"
    for (key, name), inlinee in sorted(instance.inlinees.items()):
        yield f"{indent}{_key(*key)}: {name}:{inlinee.total}"
        yield from _body(inlinee, f"{indent} ")


def _key(offset, discriminator):
    return f"{offset}.{discriminator}" if discriminator else str(offset)
