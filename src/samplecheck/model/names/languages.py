"""How each language builds the name of a function. The rename search and the options ask only this."""

import re
from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import NamedTuple

from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.names import demangling, go, mangling
from samplecheck.model.names.demangling import display_name, without_rust_hash, without_types
from samplecheck.model.names.mangling import is_mangled, without_file
from samplecheck.model.names.suffixes import source_name, unique_suffix, without_unique_suffix
from samplecheck.model.tables import ABSENT, NameTable


class Needs(Enum):
    """What it takes to believe that only a volatile part of a name has changed."""

    NOTHING = auto()
    # The function has a body of its own in the profile, so inlining cannot have hidden it.
    OWN_BODY = auto()
    # The part also tells a template's instances apart, so it must change in many functions at once.
    BULK = auto()
    # A library can have namesakes in the other spelling, so most functions with a body must have changed.
    MOST_BODIES = auto()


class Volatile(NamedTuple):
    """A part of a name that can change although nobody renamed the function, such as a hash."""

    cause: Cause
    stable: Callable[[str], str]
    """Gives the rest of a name, which a successor must share."""
    is_in: Callable[[str], bool]
    """Whether the part may have changed in this name of the profile."""
    needs: Needs = Needs.NOTHING
    narrow: Callable[[str, list[str]], list[str]] = lambda name, candidates: candidates
    """Of the new names that share the stable rest, gives those that differ from the old one in this way."""
    is_slow: bool = False
    """`stable` demangles, so it is given only the names that have the right base name."""


class Series(NamedTuple):
    """The nameless functions that are numbered together, so that a new one takes the name of the next."""

    outer: str
    """The function around them."""
    stem: str


# A lambda's type is `3$_0`, `3$_1`, ... or, with its parameters, `UliE_`, `UliE0_`, ...
_CALL_OPERATOR = re.compile(r"_ZZ(?P<scope>.+)ENK?(?:\d\$_(?P<local>\d+)|(?P<stem>Ul.*E)(?P<number>\d*)_)cl")
_UNNAMED = re.compile(r"U(?:t\d*_|l.*?E\d*_)")
_SHOWN_NUMBER = re.compile(r"(?:(?<=\$_)|(?<='lambda)|(?<='unnamed))\d+")
_LINKAGE_MARK = re.compile(r"L(?=\d)|_GLOBAL__N")
_STANDARD_LIBRARY = re.compile(r"_Z(NK?)?S[a-z]")
_NOT_IN_MANGLED_NAME = re.compile(r"(?:\boperator\b|[<(\[]).*")
_PARAMETERS = re.compile(r"\((?:\.\.\.)?\)[ &a-z]*$")


class Language:
    """C, C++ and Rust, whose names are those of the linker: plain or mangled, and perhaps with a suffix."""

    has_exact_names = False
    """Whether a profile, the compiler and the build all spell a function in one way."""
    renumbering = causes.LAMBDA

    def base_name(self, name: str) -> str:
        """Without scopes, type arguments or parameters."""
        return demangling.base_name(name)

    def qualified_name(self, name: str) -> str:
        """What stays when only the types in a signature change."""
        return demangling.qualified_name(name)

    def scopes(self, name: str) -> frozenset[str]:
        return demangling.scopes(name)

    def can_change_scope(self, name: str) -> bool:
        return is_mangled(name)

    def without_scopes(self, name: str, scopes: list[str]) -> str:
        text = display_name(name)
        for scope in scopes:
            if scope in text:
                text = text.replace(f"{scope}::", "").replace(scope, "")
        return text + _variants(name)

    def are_instances(self, name: str, other: str) -> bool:
        """Whether the two were made from one template or generic function."""
        return demangling.are_instances_of_one_template(name, other)

    def is_overloaded_library(self, name: str) -> bool:
        """Unrelated programs use different overloads of such a function, so a namesake is no successor."""
        return bool(_STANDARD_LIBRARY.match(name))

    def word(self, name: str) -> str:
        """What the function's first line calls it. Empty for one that has no name there, such as a lambda."""
        word = self.base_name(name).removeprefix("~")
        return word if word.isidentifier() and not word.startswith("operator") else ""

    def volatile_parts(self, build: NameTable) -> Iterator[Volatile]:
        """In the order in which they are tried."""
        # A suffix that is still in use belongs to a file that has not moved.
        in_use = set(map(unique_suffix, build.dotted)) - {""}
        yield Volatile(
            causes.UNIQUE_SUFFIX,
            without_unique_suffix,
            lambda name: unique_suffix(name) not in in_use and bool(in_use or unique_suffix(name)),
        )
        manglings = {
            demangling.rust_mangling(name) for name in build.texts if name.startswith("_R") or "17h" in name
        }
        yield Volatile(
            causes.RUST_MANGLING,
            lambda name: demangling.rust_path(name) if demangling.rust_mangling(name) else name,
            lambda name: (
                bool(manglings)
                and bool(own := demangling.rust_mangling(name))
                and bool(manglings - {own, ""})
            ),
            Needs.MOST_BODIES,
            partial(_differing, demangling.rust_mangling),
        )
        yield _hash(causes.RUST_HASH, without_rust_hash, Needs.BULK)
        yield Volatile(
            causes.ABI_TAG,
            _without_tags,
            lambda name: name.startswith("_Z"),
            narrow=partial(_differing, demangling.abi_tags),
            is_slow=True,
        )
        yield _hash(causes.NEW_NAME, mangling.without_types_of_numbers)
        yield _hash(causes.MODULE_ID, mangling.without_nvcc_hashes)
        yield _hash(causes.OFFLOAD_ID, mangling.without_offload_file)
        yield _hash(causes.OFFLOAD_ID, mangling.without_offload_place)
        yield Volatile(
            causes.SPELLING, self.base_name, lambda name: not is_mangled(name), Needs.OWN_BODY, _mangled, True
        )
        yield Volatile(
            causes.LINKAGE,
            _without_linkage,
            lambda name: name.startswith("_Z"),
            narrow=partial(_differing, _LINKAGE_MARK.findall),
            is_slow=True,
        )

    def numbers(self) -> Volatile | None:
        """Those of lambdas and unnamed types, in their own names and in those of templates that take them."""
        return Volatile(
            causes.LAMBDA,
            lambda name: _SHOWN_NUMBER.sub("", _without_tags(name)),
            lambda name: "$_" in name or (name.startswith("_Z") and bool(_UNNAMED.search(name))),
        )

    def can_become(self, old: str, new: list[str]) -> bool:
        """`new` is a name and its aliases. A new name and another language at once are too much."""
        return (
            not is_mangled(old) or self.base_name(old) == self.base_name(new[0]) or any(map(is_mangled, new))
        )

    def cause(self, old: str, new: str, sides: tuple[NameTable, NameTable]) -> Cause:
        """For a successor that its code gave away. `sides` are the names of the profile and of the build."""
        if without_rust_hash(old) == without_rust_hash(new):
            return causes.RUST_HASH
        if (
            demangling.rust_mangling(old) != demangling.rust_mangling(new)
            and is_mangled(old)
            and is_mangled(new)
        ):
            return causes.RUST_MANGLING
        # Clang mangles a static C function in order to give it a unique suffix.
        is_made_unique = is_mangled(old) != is_mangled(new) and unique_suffix(old + new)
        if is_made_unique and self.base_name(old) == self.base_name(new):
            if all(any(map(unique_suffix, side.dotted)) for side in sides):
                return causes.LINKAGE
            return causes.UNIQUE_SUFFIX if self._has_flag_changed(*sides) else causes.LINKAGE_OR_FLAG
        return causes.NEW_NAME

    def _has_flag_changed(self, *sides: NameTable) -> bool:
        """The flag renames every static function, and `static` only the one."""
        plain, unique = sorted(sides, key=lambda side: any(map(unique_suffix, side.dotted)))
        names = (name for name in unique.dotted if unique_suffix(name))
        changed = (name for name in names if plain.find(self.base_name(name)) != ABSENT)
        return len(list(islice(changed, 2))) > 1

    def numbered(self, name: str) -> tuple[Series, int] | None:
        found = _CALL_OPERATOR.match(name) if name.startswith("_ZZ") else None
        if not found:
            return None
        number = int(found["local"]) if found["local"] else int(found["number"] or -1) + 1
        return Series(found["scope"], found["stem"] or ""), number

    def mark(self, series: Series) -> str:
        """Text that is in the name of each of the series, and of each template that takes one."""
        # Elsewhere the scope is spelled with other back references, but its last identifier is the same.
        base = self.base_name(f"_Z{series.outer}")
        return f"{len(base)}{base}" if base.isidentifier() and base in series.outer else series.outer

    def renumbered(self, name: str, series: Series, outer: str, numbers: dict[int, int]) -> str:
        """A name with the series' mark, once they have these new numbers and stand in `outer`."""
        types = {_lambda_type(series, old): _lambda_type(series, new) for old, new in numbers.items()}
        return re.sub("|".join(map(re.escape, types)), lambda found: types[found[0]], name)

    def is_injected(self, name: str) -> bool:
        """Whether a call of it is the doing of the runtime or the profiler, and of no line."""
        return False

    def selectors(self, name: str, main_path: str = "") -> list[str]:
        """What `--include` can call the function: by linkage name, demangled, or without any types."""
        if (local := without_file(name)) != name:
            return [name, display_name(name), *self.selectors(local)]
        display = display_name(name)
        if display == name:
            return [display]
        bare = without_types(display).replace("(anonymous namespace)::", "").replace("<...>", "")
        return [name, display, _PARAMETERS.sub("", bare)]

    def short_name(self, name: str) -> str:
        """The qualified name without type arguments, as a user would type it."""
        return without_types(self.qualified_name(source_name(name))).replace("<...>", "")

    def typed_as(self, typed: str, names: Collection[str]) -> list[str]:
        """Those that a user can mean: by a demangled name, as reports shorten it, or by its end."""
        # Mangling keeps identifiers whole, so most names need not be demangled.
        word = "".join(re.findall(r"\w+", _NOT_IN_MANGLED_NAME.sub("", typed))[-1:])
        candidates = [name for name in names if word in name]
        exact = [name for name in candidates if typed.replace(" ", "") in _spellings(name)]
        return exact or [name for name in candidates if f"::{self.short_name(name)}".endswith(f"::{typed}")]


def _hash(cause: Cause, stable: Callable[[str], str], needs: Needs = Needs.NOTHING) -> Volatile:
    return Volatile(cause, stable, lambda name: stable(name) != name, needs)


def _mangled(plain: str, candidates: list[str]) -> list[str]:
    """The one name that demangles to the profile's, or else to something that ends with it."""
    names = [name for name in candidates if is_mangled(name) and not unique_suffix(name)]
    exact = [name for name in names if display_name(name) == plain]
    fitting = exact or [n for n in names if f"::{demangling.qualified_name(n)}".endswith(f"::{plain}")]
    return fitting if len(fitting) == 1 else []


def _without_linkage(name: str) -> str:
    return display_name(without_unique_suffix(name)).replace("(anonymous namespace)::", "")


def _differing(part: Callable[[str], object], old: str, candidates: list[str]) -> list[str]:
    return [name for name in candidates if part(name) != part(old)]


def _without_tags(name: str) -> str:
    """A constructor's variants demangle alike."""
    return demangling.without_abi_tags(name) + _variants(name)


def _variants(name: str) -> str:
    return "".join([name[at - 1 : at + 1] for at in mangling.structor_variants(name)])


def _lambda_type(series: Series, number: int) -> str:
    if series.stem:
        return f"{series.stem}{number - 1 if number else ''}_"
    return f"{len(str(number)) + 2}$_{number}"


def _spellings(name: str) -> list[str]:
    demangled = display_name(name)
    texts = (demangled, without_types(demangled), demangling.qualified_name(name))
    return [text.replace(" ", "") for text in texts]


class _Go(Language):
    """A name is a package, perhaps a receiver, and a word. A generic one has the shapes of its types."""

    has_exact_names = True
    renumbering = causes.CLOSURE

    def base_name(self, name: str) -> str:
        return go.last_word(name)

    def qualified_name(self, name: str) -> str:
        return go.without_shapes(name)

    def scopes(self, name: str) -> frozenset[str]:
        return frozenset([go.without_shapes(name).rpartition(f".{go.last_word(name)}")[0]])

    def can_change_scope(self, name: str) -> bool:
        return True

    def without_scopes(self, name: str, scopes: list[str]) -> str:
        return next((name.removeprefix(scope) for scope in scopes if name.startswith(f"{scope}.")), name)

    def are_instances(self, name: str, other: str) -> bool:
        return name != other and go.without_shapes(name) == go.without_shapes(other)

    def word(self, name: str) -> str:
        return go.declared_name(name)

    def volatile_parts(self, build: NameTable) -> Iterator[Volatile]:
        return iter(())

    def numbers(self) -> Volatile | None:
        return None

    def can_become(self, old: str, new: list[str]) -> bool:
        """A new word and another package at once are too much, and a closure stays a closure."""
        is_near = go.last_word(old) == go.last_word(new[0]) or go.package_of(old) == go.package_of(new[0])
        return is_near and bool(go.closure_of(old)) == bool(go.closure_of(new[0]))

    def cause(self, old: str, new: str, sides: tuple[NameTable, NameTable]) -> Cause:
        return causes.SHAPE if self.are_instances(old, new) else causes.NEW_NAME

    def numbered(self, name: str) -> tuple[Series, int] | None:
        closure = go.closure_of(name)
        return (Series(closure.outer, closure.kind), closure.number) if closure else None

    def mark(self, series: Series) -> str:
        return series.outer

    def renumbered(self, name: str, series: Series, outer: str, numbers: dict[int, int]) -> str:
        found = self.numbered(name)
        if found is None or found[0] != series or found[1] not in numbers:
            return name
        return f"{outer}{series.stem}{numbers[found[1]]}"

    def is_injected(self, name: str) -> bool:
        return go.is_injected(name)

    def selectors(self, name: str, main_path: str = "") -> list[str]:
        """A package stands for those below it too. `main_path` is the import path of package `main`."""
        names = [name, go.with_dots(name), go.without_shapes(name), self.short_name(name)]
        package = go.package_of(name)
        for path in (package, main_path) if package == "main" else (package,):
            for above in go.enclosing_paths(path):
                names += (above, f"{above}/...")
        return names

    def short_name(self, name: str) -> str:
        return go.with_dots(go.without_shapes(name))

    def typed_as(self, typed: str, names: Collection[str]) -> list[str]:
        """The package, the receiver and the shapes can be left out."""

        def plain(name: str) -> str:
            return self.short_name(name).replace("(*", "").replace(")", "")

        ends = tuple(mark + plain(typed) for mark in "./")
        return [name for name in names if f"/{plain(name)}".endswith(ends)]


NATIVE = Language()
GO: Language = _Go()
