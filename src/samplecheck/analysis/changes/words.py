"""The words to which a change gives another meaning, directly or through other declarations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from posixpath import basename

from samplecheck.analysis.changes.declarations import Declaration, Kind, declarations_of, types_in
from samplecheck.analysis.changes.source import CALLED_NAME, WORD, Source, shape_of
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side

_NO_DECLARATIONS = (".go", ".mod", ".toml", ".lock")
# A call or a template's name, and its arguments.
_REQUEST = re.compile(r"\b(\w++)(?=\s*(?:::)?(<[^;(){}]{0,200}>|\(.{0,200}))")


class ChangedWords:
    """A declaration that only moves, also to another file, changes nothing."""

    def __init__(self, changed: list[FileVersions], others: Callable[[], Iterable[FileVersions]]) -> None:
        """`others` gives the unchanged files that can declare one word by means of another."""
        self._changed = [f for f in changed if f.hunks and not f.path(Side.OLD).endswith(_NO_DECLARATIONS)]
        self._others = others
        self._renamed = {basename(f.path(Side.OLD)) for f in changed if len(set(f.paths)) > 1}
        self._declared = cache(lambda file, side: set(declarations_of(file.source(side))))
        self._users: defaultdict[str, list[Declaration]] = defaultdict(list)
        self._read: set[FileVersions] = set()
        self.vocabulary = cache(lambda file: set(WORD.findall("\n".join(file.whole(Side.NEW)))))
        self.retyped_lines = cache(self._retyped_lines)

        self._sides = [{one for file in self._changed for one in self._declared(file, side)} for side in Side]
        # A macro that is defined again and again makes several functions from one text, and may make more.
        macros = Counter(
            (one.word, one.conditions) for one in self._sides[Side.OLD] if one.kind is Kind.MACRO and one.text
        )
        repeated = {word for (word, _), count in macros.items() if count > 1}
        added = self._sides[Side.NEW] - self._sides[Side.OLD]
        self._harmless = {one for one in added if one.word in repeated}
        self._sides[Side.NEW] -= self._harmless
        was, now = ({one.word for one in side} for side in self._sides)
        differing: defaultdict[Kind, set[str]] = defaultdict(set)
        for one in self._sides[Side.OLD] ^ self._sides[Side.NEW]:
            # A word that comes or goes has no users on the other side, unless it is a macro or is hidden.
            if one.kind is Kind.MACRO or (one.word in was and (one.word in now or one.kind is Kind.CLASS)):
                differing[one.kind].add(one.word)
        # Unrelated classes have members of one name, so one must go and another come.
        old, new = ({one for one in side if one.kind is Kind.VALUE} for side in self._sides)
        values = {one.word for one in old - new} & {one.word for one in new - old} - {"operator"}
        # Where `using namespace` names another namespace, the same words are other classes.
        used = ([file.source(side).used_namespaces for side in Side] for file in self._changed)
        self.classes = differing[Kind.CLASS].union(*(then - later for then, later in used if later - then))
        self.macros = self._spread(differing[Kind.MACRO], Kind.MACRO)
        # A macro can name the namespace of a class, or open it.
        self.classes |= self._spread(self.macros, Kind.CLASS) - self.macros
        gone = (one.text for one in self._sides[Side.OLD] - self._sides[Side.NEW] if one.kind is Kind.MACRO)
        self.classes.update(word for text in gone for word in re.findall(r"\bnamespace (\w+)", text))
        self.types = self._spread(self.macros | differing[Kind.ALIAS] | self.classes, Kind.MACRO, Kind.ALIAS)
        self.retyped = self._spread(differing[Kind.ALIAS] | self.macros, Kind.ALIAS)
        self.retyped |= values | self._users_of(self.retyped, Kind.VALUE)
        # The functions and macros that may gain or lose `static`, and those that may do so with other marks.
        self.statics = self._differing_in(lambda one: one.marks & {"static"}, Kind.FUNCTION, Kind.PROTOTYPE)
        self.marked = self._differing_in(lambda one: one.marks - {"static"}, Kind.FUNCTION, Kind.PROTOTYPE)
        prototypes = ({one.word for one in side if one.kind is Kind.PROTOTYPE} for side in self._sides)
        self.marked |= differing[Kind.PROTOTYPE].intersection(*prototypes)
        # The macros that may expand to other branches or calls.
        self.reshaped = self._differing_in(
            lambda one: [(not one.text, *shape_of(one.text), *CALLED_NAME.findall(one.text))]
        )
        self.retyped -= self.reshaped
        self._redefined = sorted(self.reshaped & differing[Kind.MACRO])
        self._expanding_to = cache(lambda macro: self._spread({macro}, Kind.MACRO))
        self.every = self.types | self.retyped | self.statics | self.marked
        # Those of the changed files, whether they differ or not.
        self.aliases = {one.word for one in self._sides[Side.NEW] if one.kind in (Kind.MACRO, Kind.ALIAS)}

    def reshaping(self, text: str) -> str | None:
        """The macro that may give the text other branches or calls. One that was edited comes first."""
        used = self.reshaped.intersection(WORD.findall(text))
        edited = (macro for macro in self._redefined if not used.isdisjoint(self._expanding_to(macro)))
        return next(edited, min(used)) if used else None

    def unlike(self, other: "ChangedWords") -> set[str]:
        """The words that mean something else after another change of the same older source."""
        # The text that a lock gives back for a line that is gone depends on the newer source.
        ours, theirs = (
            (new - old) | {one._replace(text="gone") for one in old - new}
            for old, new in (self._sides, other._sides)
        )
        kinds = Kind.MACRO, Kind.ALIAS, Kind.CLASS
        return self._spread({one.word for one in ours ^ theirs if one.kind in kinds}, *kinds)

    def _differing_in(self, traits: Callable[[Declaration], Collection[object]], *kinds: Kind) -> set[str]:
        """The macros, and words of these kinds, whose traits differ or depend on a changed condition."""
        kinds = (Kind.MACRO, *kinds)
        old, new = (
            {(one.word, one.conditions, trait) for one in side if one.kind in kinds for trait in traits(one)}
            for side in self._sides
        )
        users = (one for word in self.macros for one in self._users[word] if word in one.conditions.split())
        turned = {one.word for one in users if one.kind is Kind.MACRO and traits(one)}
        # A macro whose definitions are all alike is the same whichever of them is taken.
        macros = (one for side in self._sides for one in side if one.kind is Kind.MACRO)
        variants = Counter(word for word, _ in {(one.word, frozenset(traits(one))) for one in macros})
        alike = {word for word, _, _ in old} & {word for word, _, _ in new if variants[word] == 1}
        return self._spread(({word for word, _, _ in old ^ new} | turned) - alike, *kinds)

    def _spread(self, words: set[str], *kinds: Kind) -> set[str]:
        """Adds the words of these kinds that are declared by means of them, at any remove."""
        found, latest = set(words), words
        while latest:
            for file in (*self._changed, *self._others()):
                if file not in self._read and not latest.isdisjoint(self.vocabulary(file)):
                    self._read.add(file)
                    for one in self._declared(file, Side.NEW) - self._harmless:
                        for word in set(WORD.findall(f"{one.text} {one.conditions}")):
                            self._users[word].append(one)
            latest = self._users_of(latest, *kinds) - found
            found |= latest
        return found

    def _users_of(self, words: set[str], *kinds: Kind) -> set[str]:
        return {one.word for word in words for one in self._users[word] if one.kind in kinds}

    @cached_property
    def requests(self) -> set[str]:
        """The templates of which some line may ask for another instance."""
        files = (*self._changed, *(self._others() if self.retyped else ()))
        return {
            word
            for file in files
            for line, words in self.retyped_lines(file).items()
            for word in words
            if not file.source(Side.NEW).defines(line, word)
        }

    @cached_property
    def unused_instances(self) -> dict[str, list[set[str]]]:
        """By template, the words of each list of arguments that the source no longer has anywhere."""

        def instances(texts: Iterable[str]) -> set[tuple[str, ...]]:
            found = (one for text in texts if "<" in text for one in _REQUEST.findall(text))
            return {(word, *WORD.findall(arguments)) for word, arguments in found if arguments[0] == "<"}

        gone = instances(text for file in self._changed for _, text in file.changed_lines(Side.OLD))
        for file in (*self._changed, *self._others()) if gone else ():
            gone -= instances(file.whole(Side.NEW))
        unused = defaultdict(list)
        for word, *arguments in gone:
            unused[word].append(set(arguments))
        return unused

    @cached_property
    def headers(self) -> set[str]:
        """The base names of those that no file includes as before: in the same scopes and conditions."""
        gone = {one for file in self._changed for one in _inclusions(file.source(Side.OLD))}
        gone -= {one for file in self._changed for one in _inclusions(file.source(Side.NEW))}
        names = {one[0] for one in gone}
        for file in self._others() if gone else ():
            if not names.isdisjoint(map(basename, file.includes)):
                gone -= set(_inclusions(file.source(Side.NEW)))
        return {one[0] for one in gone} - self._renamed

    def _retyped_lines(self, file: FileVersions) -> dict[int, set[str]]:
        """The newer lines on which calls may have arguments of other types, each with the words of those."""
        words, found = self.retyped & self.vocabulary(file), dict[int, set[str]]()
        if not (words or file.hunks):
            return found
        old, new = map(file.source, Side)
        # By line, the variables that get another type there. They last to the end of their function.
        retyped = {}
        for removed, added in file.hunks:
            before = old.bare_lines[removed.first - 1 : removed.end - 1]
            after = new.bare_lines[added.first - 1 : added.end - 1]
            was, now = (types_in(" ".join(lines), new.language) for lines in (before, after))
            retyped[added.first] = {name for name in was.keys() & now.keys() if was[name] != now[name]}
            gone = {one for text in before for one in _REQUEST.findall(text)}
            gone -= {one for text in after for one in _REQUEST.findall(text)}
            asked = {word for word, _ in gone}
            for line, text in enumerate(after, added.first):
                if again := asked.intersection(word for word, _ in _REQUEST.findall(text)):
                    found[line] = again
        local: set[str] = set()
        for line, text in enumerate(new.bare_lines, 1):
            local = set() if text.startswith("}") else local
            local |= retyped.get(line, set())
            if (words or local) and any(word in words or word in local for word in WORD.findall(text)):
                found[line] = {word for word, _ in _REQUEST.findall(text)}
        return found


def _inclusions(source: Source) -> Iterator[tuple[str, ...]]:
    for line, name in source.includes():
        heads = (" ".join(source.head_of(block).split()) for block in source.blocks_around(line))
        yield basename(name), source.conditions_at(line), *(head for head in heads if "(" not in head)
