"""What the table and the graph of `explain` both print."""

from collections.abc import Sequence
from itertools import groupby

from samplecheck.results.explain import WeightedBlock


def block_name(block: WeightedBlock) -> str:
    if block.address is not None:
        return f"{block.address:#x}"
    label = block.label or ""
    return label if label.startswith(("$", "<")) else f"%{label}"  # PTX has no such mark


def line_ranges(lines: Sequence[int]) -> str:
    """Sorted lines as `3-5,9`."""
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
