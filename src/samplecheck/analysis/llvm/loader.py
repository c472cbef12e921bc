"""How LLVM's sample profile loader looks instructions up and counts coverage, with its inlining off."""

from functools import cache, partial

from samplecheck.model.code import Cfg, Frame, Instruction, InstructionKind
from samplecheck.model.ir import IrFunction, IrModule
from samplecheck.model.location import (
    base_discriminator,
    is_probe_discriminator,
    line_offset,
    pack,
    probe_base,
)
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.names.suffixes import llvm_lookup_name, unique_suffix
from samplecheck.model.profile import Keys, Profile, unsigned
from samplecheck.model.summary import COLD_CUTOFF, HOT_CUTOFF, cold_threshold, hot_threshold
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.transform import with_base_keys

# A call that the profile has as inlined weighs 0 and uses no record.
_INLINED_CALL = -2


class Loader:
    def __init__(self, profile: Profile) -> None:
        self._original = profile
        self._hot_threshold = cache(partial(hot_threshold, profile))
        self._cold_threshold = cache(partial(cold_threshold, profile))
        self.profile = profile = with_base_keys(profile) if profile.keys is Keys.FLOW_SENSITIVE else profile
        self.records = Groups(profile.record_instance, len(profile.instance_name))
        self._children = Groups(profile.instance_parent, len(profile.instance_name))
        self._call_sites = set(zip(profile.instance_parent, profile.instance_site, strict=True))
        # Only extbinary says whether its names have the suffix; LLVM assumes that other formats' do.
        self._keeps_unique = profile.format != "extbinary" or any(map(unique_suffix, profile.names.texts))

    def instance_of(self, function: IrFunction) -> int:
        """The top-level instance that LLVM applies to the function, or `ABSENT`."""
        name = self._name(function.symbol, function.suffix_policy)
        instance = ABSENT if name == ABSENT else self.profile.find_top_level(name)
        applies = instance != ABSENT and self.profile.instance_total[instance] != 0 and function.line != 0
        return instance if applies else ABSENT

    def used_records(self, instance: int, cfg: Cfg) -> set[int]:
        found = {self._look_up(instance, one) for block in cfg.blocks for one in block.instructions}
        return found - {ABSENT, _INLINED_CALL}

    def counted_records(self, instance: int, module: IrModule) -> list[int]:
        """The instance's own records and those of its hot inlinees."""
        records: list[int] = []
        pending = [instance]
        while pending:
            instance = pending.pop()
            records.extend(self.records.rows(instance))
            pending.extend(child for child in self._children.rows(instance) if self._is_hot(child, module))
        return records

    def _is_hot(self, inlinee: int, module: IrModule) -> bool:
        total = unsigned(self.profile.instance_total[inlinee])
        if self._original.symbols:
            return total > module.count_thresholds.get(COLD_CUTOFF, self._cold_threshold())
        # With a threshold of 0, LLVM 19 calls a total of 0 hot. LLVM 22 does not.
        return total > 0 and total >= module.count_thresholds.get(HOT_CUTOFF, self._hot_threshold())

    def _look_up(self, instance: int, instruction: Instruction) -> int:
        stack, kind, callee = instruction
        if kind is InstructionKind.SKIPPED:
            return ABSENT
        for depth in range(1, len(stack)):
            instance = self._inlinee(instance, self._key(stack[depth - 1]), stack[depth].function)
            if instance == ABSENT:
                return ABSENT
        key = self._key(stack[-1])
        if kind is InstructionKind.OPAQUE_CALL and (instance, key) in self._call_sites:
            return _INLINED_CALL
        if callee and self._inlinee(instance, key, callee) != ABSENT:
            return _INLINED_CALL
        return self.profile.find_record(instance, key)

    def _inlinee(self, caller: int, site: int, callee: str) -> int:
        name = self._name(callee, "selected")
        return ABSENT if name == ABSENT else self.profile.find_instance(caller, site, name)

    def _key(self, frame: Frame) -> int:
        discriminator = frame.discriminator
        if self.profile.keys is not Keys.FLOW_SENSITIVE:
            decode = probe_base if is_probe_discriminator(discriminator) else base_discriminator
            discriminator = decode(discriminator)
        return pack(line_offset(frame.line, frame.start_line), discriminator)

    def _name(self, symbol: str, policy: str) -> int:
        symbol = llvm_lookup_name(symbol, policy, self._keeps_unique)
        return self.profile.names.find(str(name_hash(symbol)) if self.profile.hashed_names else symbol)
