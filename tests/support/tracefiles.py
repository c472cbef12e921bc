"""Programs whose functions and lines lcov 2 could take to contradict each other."""

import re

from support.ir import START_LINE, module


def nested(folder):
    """A profile and IR. Each function starts a line before its code; `outer` goes on after two others."""
    spans = {"outer": (10, [1, 9]), "unused": (12, [1]), "unused_too": (14, [0]), "last": (30, [1])}
    spans |= {"late": (40, [0, 5]), "inner": (42, [1]), "on_a_hot_line": (43, [0])}
    code = "".join(
        f"define void @{name}() #0 {{\n"
        + "".join(f"  fence seq_cst {{{at}}}\n" for at in offsets)
        + "  ret void\n}\n"
        for name, (_, offsets) in spans.items()
    )
    text = module(code).replace('"/src"', f'"{folder}"')
    for name, (start, _) in spans.items():
        node = re.search(rf'(!\d+) = distinct !DISubprogram\(name: "{name}"', text)[1]
        text = text.replace(f'"{name}", file: !1, line: {START_LINE}', f'"{name}", file: !1, line: {start}')
        text = re.sub(
            rf"line: (\d+)(?=, scope: {node}\))",
            lambda found, start=start: f"line: {int(found[1]) - START_LINE + start}",
            text,
        )
    (folder / "a.c").write_text("code\n" * 50)
    (folder / "a.ll").write_text(text)
    (folder / "profile").write_text("outer:9:1\n 1: 4\n 9: 5\nlate:7:1\n 5: 7\ninner:3:1\n 1: 3\n")
    return folder / "profile", folder / "a.ll"
