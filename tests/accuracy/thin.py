"""Turn a text profile into what a much shorter recording would have given."""

import random
from dataclasses import dataclass, field

from support.sampling import poisson


@dataclass
class _Instance:
    """A function or an inlined copy of one, with the lines of its body that survive."""

    label: str
    head: int | None = None
    total: int = 0
    body: list[str] = field(default_factory=list)


def thin_profile(text: str, factor: float, seed: int = 0) -> str:
    """Redraw each count with a mean `factor` times smaller; drop the records and instances left at 0."""
    rng = random.Random(seed)

    def draw(count: str) -> int:
        return poisson(rng, int(count) / factor)

    stack = [_Instance("the whole profile")]

    def close_down_to(depth: int) -> None:
        while len(stack) > depth + 1:
            done = stack.pop()
            if done.total:
                head = "" if done.head is None else f":{done.head}"
                stack[-1].body += [f"{done.label}:{done.total}{head}", *done.body]
                stack[-1].total += done.total

    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        close_down_to(depth)
        if depth == 0:
            name, _, head = line.rsplit(":", 2)
            stack.append(_Instance(name, draw(head)))
            continue
        location, value, *targets = line.split()
        if not value.isdigit():
            stack.append(_Instance(line.rsplit(":", 1)[0]))
        elif count := draw(value):
            pairs = (target.rsplit(":", 1) for target in targets)
            calls = "".join(f" {callee}:{n}" for callee, before in pairs if (n := draw(before)))
            stack[-1].body.append(f"{' ' * depth}{location} {count}{calls}")
            stack[-1].total += count
    close_down_to(0)
    return "".join(f"{line}\n" for line in stack[0].body)
