"""What other profilers and tools leave out of Go's stacks."""

from dataclasses import replace


def without_start_lines(stacks):
    return replace(stacks, functions={n: f._replace(start_line=0) for n, f in stacks.functions.items()})


def with_frames(change):
    return lambda stacks: replace(
        stacks, locations={n: one._replace(frames=change(one.frames)) for n, one in stacks.locations.items()}
    )


def abbreviated(stacks):
    def short(name):
        front, bracket, rest = name.replace("%2e", ".").partition("[")
        return f"{front}[...]{rest.rpartition(']')[2]}" if bracket else front

    return replace(stacks, functions={n: f._replace(name=short(f.name)) for n, f in stacks.functions.items()})


outermost = with_frames(lambda frames: frames[-1:])
DAMAGE = {
    "start lines": (without_start_lines, {"no-start-line"}),
    "shapes": (abbreviated, {"abbreviated-names"}),
    "inlined frames": (outermost, {"incomplete-stacks"}),
    "outer lines": (
        with_frames(lambda frames: [frames[-1]._replace(line=frames[0].line)]),
        {"incomplete-stacks"},
    ),
    "lines": (
        with_frames(lambda frames: [frame._replace(line=0) for frame in frames]),
        {"incomplete-stacks"},
    ),
    "all": (
        lambda stacks: outermost(abbreviated(without_start_lines(stacks))),
        {"no-start-line", "abbreviated-names", "incomplete-stacks"},
    ),
}
