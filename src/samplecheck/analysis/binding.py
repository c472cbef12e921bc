"""Finds the program's function for each name in the profile, as the compiler would."""

from samplecheck.analysis.subjects import Rename, Subject, Subjects
from samplecheck.model.names import name_hash, source_name, without_unique_suffix
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.remapping import Remapping
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap

FOLDED = Gap(
    "folded-functions",
    "they share their code with another function, and the debug information describes only that one",
    "check a build without identical code folding (`--icf=none`, and `-fno-ipa-icf` for GCC), or the LLVM IR",
)


class Binder:
    def __init__(self, profile: Profile, program: Program, remapping: Remapping | None) -> None:
        self._profile = profile
        self._program = program
        self._remapping = remapping
        self._functions = Groups(program.function_name, len(program.names))
        self._other_spellings: dict[object, str] | None = None

    def bind(self) -> Subjects:
        by_name: dict[str, Subject] = {}
        rows: list[int] = []
        for written in self._profile.names.texts:
            name, found = self._look_up(written)
            subject = by_name.get(name)
            if subject is None:
                subject = by_name[name] = Subject(len(by_name), name)
                self._attach(subject, found)
            rows.append(subject.row)
        subjects = Subjects(list(by_name.values()), rows)
        for name_row in self._profile.instance_name:
            subjects.of_name(name_row).is_profiled = True
        return subjects

    def definitions(self, name: str) -> list[int]:
        row = self._program.names.find(name)
        return [] if row == ABSENT else list(self._functions.rows(row))

    def adopt(self, subject: Subject, successor: str, rename: Rename) -> None:
        subject.rename = rename
        self.define(subject, self.definitions(successor))

    def define(self, subject: Subject, definitions: list[int]) -> None:
        subject.definitions = definitions
        for function in definitions:
            subject.start_lines.append(self._program.function_line[function])
            subject.traits |= self._program.function_traits[function]

    def _look_up(self, written: str) -> tuple[str, str]:
        """The name to report a profile's name under, and the name to look for in the program."""
        if self._profile.hashed_names:
            name = self._spellings().get(written, written)
            return name, name
        if self.definitions(written):
            return written, written
        # GCC cuts the suffixes off the names in a profile. LLVM cuts them only off its own.
        source = source_name(written)
        if source != written and (self._profile.keys is Keys.GCOV or self._is_from_gcc(source)):
            return source, source
        if self._is_known(written):
            return written, written
        key = self._remapping.canonical(written) if self._remapping else written
        return written, self._spellings().get(key, written)

    def _is_known(self, name: str) -> bool:
        return name in self._program.gaps or name in self._program.aliases

    def _is_from_gcc(self, name: str) -> bool:
        traits = self._program.function_traits
        return any(traits[function] & GCC_DISCRIMINATORS for function in self.definitions(name))

    def _spellings(self) -> dict[object, str]:
        """The program's names, by the other forms in which the compiler would find them in this profile."""
        if self._other_spellings is None:
            program, profile = self._program, self._profile
            # Only an extbinary profile can tell LLVM that none of its names has a unique suffix.
            drops_unique = profile.format == "extbinary" and not any(
                name != without_unique_suffix(name) for name in profile.names.texts
            )
            spellings: dict[object, str] = {}
            for name in [*program.imports, *program.gaps, *program.aliases, *program.names.texts]:
                for form in {name, without_unique_suffix(name) if drops_unique else name}:
                    if profile.hashed_names:
                        spellings[str(name_hash(form))] = name
                    elif self._remapping and (self.definitions(name) or self._is_known(name)):
                        spellings[self._remapping.canonical(form)] = name
                    elif form != name:
                        spellings[form] = name
            self._other_spellings = spellings
        return self._other_spellings

    def _attach(self, subject: Subject, name: str) -> None:
        program = self._program
        subject.gap = program.gaps.get(name)
        definitions = self.definitions(name)
        aliases = program.aliases.get(name)
        if not definitions and aliases:
            described = aliases[0]
            definitions = self.definitions(described)
            if definitions and not _is_same_source(name, described, aliases):
                subject.gap = FOLDED
        self.define(subject, definitions)


def _is_same_source(symbol: str, described: str, aliases: list[str]) -> bool:
    """GCC gives local C++ functions no linkage name, so the only symbol at the address is theirs."""
    return len(aliases) == 2 and symbol.startswith("_Z") and not described.startswith("_Z")
