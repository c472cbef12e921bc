"""The Go fixture, and profiles that are made from its edges."""

import lzma
from functools import cache

from support.fixtures import ROOT

from samplecheck.profiles.reader import read_profile

GO = ROOT / "fixtures/go"
PROFILE, TEXT = GO / "default.pgo", GO / "preprofile.txt"
RELEASE, EDITED = GO / "bin/release.xz", GO / "bin/edited.xz"


@cache
def binary(path):
    return lzma.decompress(path.read_bytes())


def edges_in_text(text):
    """The weight of each (caller, offset, callee) in the output of `go tool preprofile`."""
    lines = text.split("\n")[1:-1]
    triples = zip(lines[::3], lines[1::3], map(str.split, lines[2::3]), strict=True)
    return {(caller, int(offset), callee): int(weight) for caller, callee, (offset, weight) in triples}


def edges_of(path):
    return dict(read_profile(str(path)).stacks.edges())


def write_edges(path, edges):
    rows = (f"{caller}\n{callee}\n{offset} {weight}\n" for (caller, offset, callee), weight in edges.items())
    path.write_text("GO PREPROFILE V1\n" + "".join(rows))
    return path
