"""Go's build constraints: whether a build that took one file takes another, whatever its tags were."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import compress, product, takewhile

from samplecheck.model.go_build import ARCHITECTURES, SYSTEMS, platform_of

_TAG = re.compile(r"[\w.]+")
_INNERMOST = re.compile(r"\(([^()]*)\)")
# What holds in each kind of program that can be checked.
_PLATFORMS = [
    {"1", "unix", "gc", architecture, *system.split("+")}
    for system in ("linux", "linux+android", "freebsd", "netbsd", "openbsd", "dragonfly", "solaris+illumos")
    for architecture in ("amd64", "arm64")
]
_NEVER_FREE = {"unix", "gc", "gccgo", "ignore", *SYSTEMS, *ARCHITECTURES}
_MOST_FREE_TAGS = 8


def constraint_of(path: str, lines: Iterable[str]) -> str:
    """As one expression, with what the file's name says. Empty for a file that every build takes."""
    head = list(takewhile(lambda text: not text.startswith("package"), lines if path.endswith(".go") else ()))
    found = [text.removeprefix("//go:build") for text in head if text.startswith("//go:build ")]
    # The older form counts only where it stands alone, and is not looked into.
    found = found or [re.sub(r"\W", lambda one: f"_{ord(one[0])}", text) for text in head if "+build" in text]
    found += [*platform_of(path), *["_test"] * path.endswith("_test.go")] if path.endswith(".go") else []
    return "&&".join(f"({''.join(one.split())})" for one in found)


@lru_cache(maxsize=1024)
def is_taken(other: str, given: str) -> bool | None:
    """Whether `other` holds where `given` does. None if that depends on the tags or the platform."""
    free = sorted(set(_TAG.findall(f"{given} {other}")) - _NEVER_FREE)
    if other == given or len(free) > _MOST_FREE_TAGS:
        return other == given or None
    choices = [set(compress(free, bits)) for bits in product((False, True), repeat=len(free))]
    builds = (platform | chosen for platform in _PLATFORMS for chosen in choices)
    answers = {_holds(other, tags) for tags in builds if _holds(given, tags)}
    return answers.pop() if len(answers) == 1 else None


def _holds(constraint: str, tags: Set[str]) -> bool:
    def value(flat: re.Match[str]) -> str:
        terms = (term.split("&&") for term in flat[1].split("||"))
        return (
            f"{any(all((one.lstrip('!') in tags) != one.count('!') % 2 for one in all_) for all_ in terms):d}"
        )

    text, count = f"({constraint or 1})", 1
    while count:
        text, count = _INNERMOST.subn(value, text)
    return text == "1"
