"""How far a module has come through the compiler. IR has no field for that, so its traces tell."""

import re

from samplecheck.model.code import InstructionKind
from samplecheck.model.targets import LoaderMarks
from samplecheck.programs.ir.body import IrBody
from samplecheck.programs.ir.module import Module

_DISCRIMINATOR = re.compile(r", discriminator: [1-9]")
_TOTALS = {
    "TotalCount": "samples",
    "NumCounts": "records",
    "NumFunctions": "functions",
    "MaxCount": "in the hottest record",
}
_THUNK_PREFIXES = ("_ZTh", "_ZTv", "_ZTc")


def is_optimised(module: Module) -> bool:
    """Passes that run after the profile loader leave these marks; a front end does so only in thunks."""
    return " local_unnamed_addr " in module.text or any(
        module.text.find(" tail call ", definition.start, definition.end) >= 0
        for definition in module.definitions
        if not definition.symbol.startswith(_THUNK_PREFIXES)
    )


def loader_marks(module: Module) -> LoaderMarks:
    fields = module.metadata.profile_summary()
    summary = None
    if fields.get("ProfileFormat") == "SampleProfile":
        summary = ", ".join(f"{fields.get(key, '?')} {what}" for key, what in _TOTALS.items())
    attributes = [module.attributes(definition) for definition in module.definitions]
    # At -O0 the functions are marked too, but not every version runs the loader.
    is_awaited = any('"use-sample-profile"' in text and " optnone " not in text for text in attributes)
    # rustc's functions never get `local_unnamed_addr`, but `nosync` too is only ever inferred.
    is_past = is_optimised(module) or any(" nosync " in text for text in attributes)
    return LoaderMarks(summary, is_awaited, is_past)


def has_discriminators(module: Module) -> bool:
    """True also for a module that was built for profiling and has no line that needs one."""
    if _DISCRIMINATOR.search(module.text):
        return True
    if not any(unit.get("debugInfoForProfiling") == "true" for unit in module.metadata.compile_units()):
        return False
    # The flag alone does not tell: `-disable-llvm-passes` sets it and adds none.
    return is_optimised(module) or not any(_shares_a_line(IrBody(module, d)) for d in module.definitions)


def _shares_a_line(body: IrBody) -> bool:
    """Whether two blocks, or two calls, are on one line."""
    owners: dict[tuple[object, ...], object] = {}
    for index, block in enumerate(body.cfg().blocks):
        for instruction in block.instructions:
            frame = instruction.stack[-1]
            if owners.setdefault((frame.file, frame.line), index) != index:
                return True
            is_call = instruction.kind not in (InstructionKind.PLAIN, InstructionKind.SKIPPED)
            if is_call and owners.setdefault((frame.file, frame.line, "call"), instruction) != instruction:
                return True
    return False
