"""Finds the profile's instances and the program's bodies of a function, and where its samples now run."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from functools import lru_cache

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.model.code import Block, Cfg, Stack
from samplecheck.model.edit import DROP
from samplecheck.model.location import offset_of
from samplecheck.model.profile import DUPLICATED_INTO_BASE, unsigned
from samplecheck.model.tables import ABSENT, Groups

_LIKELY_HOSTS = 4
_CACHED_BODIES = 16


@dataclass(frozen=True, slots=True)
class Code:
    """A body, which is the function's own or one that it was inlined into."""

    function: str
    host: str
    cfg: Cfg

    def line(self, stack: Stack) -> int:
        """The function's line in an inline stack; 0 if it has none there."""
        return next((frame.line for frame in stack if frame.function == self.function), 0)

    def lines(self, block: Block) -> list[int]:
        """In the order of the instructions."""
        return [line for instruction in block.instructions if (line := self.line(instruction.stack))]

    def blocks(self) -> list[int]:
        """Those that hold the function's code."""
        if self.host == self.function:
            return [index for index, block in enumerate(self.cfg.blocks) if not block.is_dispatch]
        return [
            index
            for index, block in enumerate(self.cfg.blocks)
            if any(frame.function == self.function for one in block.instructions for frame in one.stack)
        ]

    def without_host(self) -> "Code":
        """Its blocks alone. A new entry leads to those that the host leads to, and ways back become exits."""
        if self.host == self.function:
            return self
        cfg = self.cfg
        kept = {old: new for new, old in enumerate(self.blocks(), 1)}
        outside = (block for index, block in enumerate(cfg.blocks) if index not in kept)
        entered = {cfg.entry}.union(*(block.successors for block in outside))
        entry = Block(successors=tuple(kept[old] for old in kept if old in entered))
        blocks = [replace(entry, address=cfg.blocks[cfg.entry].address)]
        for block in map(cfg.blocks.__getitem__, kept):
            successors = tuple(kept[old] for old in block.successors if old in kept)
            unlikely = frozenset(kept[old] for old in block.unlikely if old in kept)
            leaves = block.may_leave or len(successors) < len(block.successors)
            blocks.append(replace(block, successors=successors, unlikely=unlikely, may_leave=leaves))
        return replace(self, cfg=Cfg(tuple(blocks)))


class Index:
    """Functions go by the names that the program has for them."""

    def __init__(self, matching: Matching, plan: Plan, shown: Set[str] = frozenset()) -> None:
        """If only some functions are `shown`, the plan need not add up the losses of the others."""
        self.matching, self.plan = matching, plan.bold(shown)
        profile, program = matching.profile, matching.program
        self.records = Groups(profile.record_instance, len(profile.instance_name))
        self.inlinees = Groups(profile.instance_parent, len(profile.instance_name))
        self.targets = Groups(profile.target_record, len(profile.record_count))
        self._targets_named = Groups(profile.target_name, len(profile.names))
        self._instances = Groups(profile.instance_name, len(profile.names))
        self._spellings = Groups(matching.functions.rows, len(matching.functions.every))
        self._by_name = Groups(matching.functions.names_in(program), len(program.names))
        self._bodies = Groups(program.body_function, len(program.function_name))
        self._calls_to = Groups(program.call_callee, len(program.names))
        # Several functions of one report are often inlined into the same large body.
        self.cfg = lru_cache(_CACHED_BODIES)(lambda body: program.bodies[body].cfg())
        self._inlined_at: dict[ProfiledFunction, dict[int, dict[int | None, bool]]] = {}
        self._calls_in: dict[int, set[tuple[str | None, str | None, int | None]]] = {}

    def functions_named(self, name: str) -> list[ProfiledFunction]:
        """Several if the profile knows the function under several names."""
        row, every = self.matching.program.names.find(name), self.matching.functions.every
        return [] if row == ABSENT else [every[function] for function in self._by_name.rows(row)]

    def function_of(self, instance: int) -> ProfiledFunction:
        return self.matching.functions.of_name(self.matching.profile.instance_name[instance])

    def instances(self, function: ProfiledFunction) -> list[int]:
        return [row for name in self._spellings.rows(function.row) for row in self._instances.rows(name)]

    def bodies(self, function: ProfiledFunction) -> list[int]:
        return [body for definition in function.definitions for body in self._bodies.rows(definition)]

    def is_duplicate(self, instance: int) -> bool:
        profile = self.matching.profile
        marked = profile.instance_attributes[instance] & DUPLICATED_INTO_BASE
        return bool(marked) and profile.instance_parent[instance] != ABSENT

    def runs_out_of_line(self, instance: int) -> bool:
        """Whether the instance's samples belong to the function's own body in this build."""
        parent = self.matching.profile.instance_parent[instance]
        if parent == ABSENT:
            return True
        return (
            self._inliners(self.function_of(instance)).keys().isdisjoint(self.function_of(parent).definitions)
        )

    def newly_inlined(self, function: ProfiledFunction) -> Counter[int]:
        """By the caller's instance, the calls in the profile that this build no longer makes."""
        profile = self.matching.profile
        inliners = self._inliners(function)
        calls: Counter[int] = Counter()
        for name in self._spellings.rows(function.row) if inliners else ():
            for target in self._targets_named.rows(name):
                record = profile.target_record[target]
                instance = profile.record_instance[record]
                caller = self.function_of(instance)
                location = self.plan.record_location[record]
                offset = None if location == DROP else offset_of(location)
                sites = [inliners[f][offset] for f in caller.definitions if offset in inliners.get(f, ())]
                if sites and (all(sites) or not self._still_calls(instance, offset, function)):
                    calls[instance] += unsigned(profile.target_count[target])
        return calls

    def _hosts(self, function: ProfiledFunction) -> list[int]:
        """A few bodies that the function may be inlined into, those that enter it most first."""
        program = self.matching.program
        entries = self.newly_inlined(function)
        entries.update({instance: self.entries(instance) for instance in self.instances(function)})
        by_body: Counter[int] = Counter()
        for instance, count in entries.items():
            by_body.update(dict.fromkeys(self._bodies_around(instance), count))
        own = {ABSENT, *self.bodies(function)}
        likely = [body for body, _ in by_body.most_common() if body not in own][:_LIKELY_HOSTS]
        certain = [program.function_host[definition] for definition in function.definitions]
        return [body for body in dict.fromkeys(likely + certain) if body not in own]

    def own_code(self, function: ProfiledFunction) -> Iterator[Code]:
        """Those of the function's bodies that can be decoded."""
        return (code for body in self.bodies(function) if (code := self._code(function, body)))

    def hottest_inlined_copy(self, function: ProfiledFunction) -> Code | None:
        copies = (self._code(function, body) for body in self._hosts(function))
        return next((code for code in copies if code and code.blocks()), None)

    def _code(self, function: ProfiledFunction, body: int) -> Code | None:
        program, cfg = self.matching.program, self.cfg(body)
        host = program.name_of(program.body_function[body])
        return None if cfg is None else Code(function.name_in_build or function.name, host, cfg)

    def entries(self, instance: int) -> int:
        """An instance without head samples is taken to be entered as often as its first line runs."""
        profile = self.matching.profile
        while not profile.instance_head[instance]:
            records = [
                (offset_of(profile.record_location[row]), -unsigned(profile.record_count[row]))
                for row in self.records.rows(instance)
            ]
            inlinees = [(offset_of(profile.instance_site[row]), row) for row in self.inlinees.rows(instance)]
            if not inlinees or (records and min(records)[0] <= min(inlinees)[0]):
                return -min(records)[1] if records else 0
            instance = min(inlinees)[1]
        return unsigned(profile.instance_head[instance])

    def _bodies_around(self, instance: int) -> list[int]:
        while not self.runs_out_of_line(instance):
            instance = self.matching.profile.instance_parent[instance]
        return self.bodies(self.function_of(instance))

    def _still_calls(self, instance: int, offset: int | None, callee: ProfiledFunction) -> bool:
        names = self.function_of(instance).name_in_build, callee.name_in_build
        return any((*names, offset) in self._calls(body) for body in self._bodies_around(instance))

    def _calls(self, body: int) -> set[tuple[str | None, str | None, int | None]]:
        """The caller, the callee and the offset of each."""
        if body not in self._calls_in:
            self._calls_in[body] = {
                (frame.function, called, offset_of(frame.location))
                for frame, called in self.matching.program.bodies[body].calls()
                if frame
            }
        return self._calls_in[body]

    def _inliners(self, function: ProfiledFunction) -> dict[int, dict[int | None, bool]]:
        """The program's functions that inline it: at which offsets, and whether all their copies do."""
        if function not in self._inlined_at:
            program = self.matching.program
            found = self._inlined_at[function] = {}
            for definition in function.definitions:
                for call in self._calls_to.rows(program.function_name[definition]):
                    if program.call_is_ever_inlined[call]:
                        offsets = found.setdefault(program.call_function[call], {})
                        offsets[offset_of(program.call_location[call])] = program.call_is_inlined[call]
        return self._inlined_at[function]
