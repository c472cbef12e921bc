"""What the name of a Go function says. Nothing is cut off it or demangled: `main.cleanup` is not `main`."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_BRACKET = re.compile(r"([][])")
_CLOSURE_END = re.compile(r"(\.func|-range|\.gowrap|\.deferwrap|\.)([1-9][0-9]{0,8})\Z")
_DEEPEST_PACKAGE = 64
_NUMBERED = re.compile(r"(?:func|gowrap|deferwrap)?\d*")
_GENERATED = ("type:", "go:")
# A signal or a full stack puts these on top of any line, and the profiler puts the others below a lost stack.
_INJECTED = re.compile(
    r"runtime\.(?:asyncPreempt|morestack|morestack_noctxt|newstack|sigpanic0?|sigtramp|systemstack_switch"
    r"|_System|_GC|_VDSO|_ExternalCode|_Lost\w+)|runtime/pprof\.lostProfileEvent"
)
_SHAPES = re.compile(r"\[.*\]")
_NO_INLINE = re.compile(r"(?i)(?:^|[\W_]+)(?:do[\W_]?)?no?'?t?[\W_]?inline(?:[\W_]+|$)")
_TEST_WORD = re.compile(r"(?:Benchmark|Test|Fuzz)(?![a-z])")


class Closure(NamedTuple):
    """`main.audit.func2` is `main.audit`, `.func` and 2. Each kind is numbered apart."""

    outer: str
    kind: str
    number: int


def closure_of(name: str) -> Closure | None:
    found = _CLOSURE_END.search(name) if name[-1:].isdigit() else None
    outer = name[: found.start()] if found else ""
    return Closure(outer, found[1], int(found[2])) if found and _package_end(outer) else None


def is_injected(name: str) -> bool:
    return bool(_INJECTED.fullmatch(name))


def is_hidden(name: str, is_function: Callable[[str], bool]) -> bool:
    """Whether someone has marked it, so that the compiler does not inline it: `DO NOT INLINE: main.run`."""
    is_impossible = re.search(r"[\s:]", _SHAPES.sub("", name)) and not name.startswith(_GENERATED)
    return bool(is_impossible or (_NO_INLINE.search(name) and is_function(_NO_INLINE.sub("", name))))


def is_of_a_test(name: str, file: str) -> bool:
    package = package_of(name)
    is_named_so = file.endswith(("_test.go", "_testmain.go")) if file else _TEST_WORD.match(last_word(name))
    return bool(is_named_so) or package.endswith("_test") or package.partition("/")[0] == "testing"


def with_dots(name: str) -> str:
    """The linker escapes the dots after an import path's last slash, and people do not."""
    return name.replace("%2e", ".")


def spellings(name: str) -> set[str]:
    """Its own, and those of tracebacks and of some profilers."""
    short = _SHAPES.sub("[...]", name)
    return {name, short, with_dots(name), with_dots(short)}


def is_implicit(name: str) -> bool:
    """Whether the compiler may call it by itself, as for a map or an allocation."""
    return name.startswith(("runtime.", "internal/", *_GENERATED)) or "." not in name


def package_of(name: str) -> str:
    """Its import path. Empty for generated code, and for some of the runtime's assembly."""
    return unquote(name[: _package_end(name)])


@lru_cache(maxsize=1024)
def enclosing_paths(package: str) -> list[str]:
    """`a/b/c`, `a/b` and `a`."""
    parts = package.split("/", _DEEPEST_PACKAGE) if package else []
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]


def without_package(name: str) -> str:
    return name[_package_end(name) :].removeprefix(".")


def in_package(name: str, package: str) -> str:
    folder, slash, last = package.rpartition("/")
    return f"{folder}{slash}{last.replace('.', '%2e')}.{without_package(name)}"


def _package_end(name: str) -> int:
    """The linker escapes the dots after an import path's last slash."""
    head = name.partition("[")[0]
    return 0 if name.startswith(_GENERATED) else max(head.find(".", head.rfind("/") + 1), 0)


def without_shapes(name: str) -> str:
    """`main.(*Tally[go.shape.string]).Add` becomes `main.(*Tally).Add`."""
    kept, depth = [], 0
    for piece in _BRACKET.split(name):
        depth += piece == "["
        if depth <= 0:
            kept.append(piece)
        depth -= piece == "]"
    return "".join(kept)


def _words(name: str) -> list[str]:
    """The parts of a name, without the numbers of closures at its end."""
    parts = [part.partition("-")[0] for part in without_shapes(without_package(name)).split(".")]
    while parts and _NUMBERED.fullmatch(parts[-1]):
        parts.pop()
    return parts


def inlining_site(name: str) -> list[str]:
    """For a copied closure: the function that it is written in, after the one that calls this."""
    return _words(name)[-2:]


def is_copy_of(name: str, closure: str) -> bool:
    """Whether both are written in the same function. A copy has its number from the one that it is in."""
    while outer := closure_of(closure):
        closure = outer.outer
    return last_word(name) == last_word(closure) and f".{without_package(closure)}" in name


def last_word(name: str) -> str:
    """What the source calls the function or, for a closure, the function that it is written in."""
    return "".join(_words(name)[-1:])


def declared_name(name: str) -> str:
    """The word on the function's first line. A closure and a package's initialiser have none."""
    word = last_word(name)
    return "" if closure_of(name) or word == "init" or name.startswith(_GENERATED) else word


def is_copied_closure(name: str, is_function: Callable[[str], bool]) -> bool:
    """Inlining copies a closure, and names it after each function on the way: `main.run.audit.func7`."""
    words = _words(name) if closure_of(name) else []
    if len(words) != 2:
        return len(words) > 2
    # The first of two words can also be a receiver.
    first = name[: max(name.find(f".{words[1]}", _package_end(name) + 1), 0)]
    return is_function(first)
