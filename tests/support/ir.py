"""Small modules of LLVM IR, written out in the test."""

import re

_UNIT = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "clang version 19.1.7", \
emissionKind: LineTablesOnly, debugInfoForProfiling: true)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
attributes #0 = { nounwind }
"""
START_LINE = 10


def module(code):
    """Add debug information to `code`. Every function starts at line 10.

    An instruction that ends in `{3.2}` is at offset 3 with base discriminator 2, and one that ends
    in `{3 g 1}` is at offset 1 of `g`, inlined at offset 3. A function without `#0` gets nothing.
    """
    nodes = {}

    def node(text):
        return nodes.setdefault(text, f"!{len(nodes) + 4}")

    def subprogram(name):
        return node(
            f'distinct !DISubprogram(name: "{name}", file: !1, line: {START_LINE}, type: !3, '
            "spFlags: DISPFlagDefinition, unit: !0)"
        )

    def location(*frames):
        caller = ""
        for name, key in zip(frames[::2], frames[1::2], strict=True):
            offset, _, base = key.partition(".")
            scope = subprogram(name)
            if base:
                scope = node(f"!DILexicalBlockFile(scope: {scope}, file: !1, discriminator: {2 * int(base)})")
            here = node(f"!DILocation(line: {START_LINE + int(offset)}, scope: {scope}{caller})")
            caller = f", inlinedAt: {here}"
        return here

    lines = []
    for line in code.splitlines():
        if header := re.match(r'define [^@]*@"?([^"(]+).* #0.*(?= \{$)', line):
            function = header[1]
            line = f"{header[0]} !dbg {subprogram(function)} {{"
        elif key := re.search(r" \{(-?\d[^{}]*)\}$", line):
            line = f"{line[: key.start()]}, !dbg {location(function, *key[1].split())}"
        lines.append(line)
    return "\n".join(lines) + _UNIT + "".join(f"{name} = {text}\n" for text, name in nodes.items())


def function_with(name, successors):
    """A function with that graph, in which block N has code at offset N + 1."""
    lines = [f"define void @{name}(i1 %c, i32 %n, ptr %p) #0 {{"]
    for block, targets in enumerate(successors):
        labels = [f"label %b{target}" for target in targets]
        cases = "".join(f"\n    i32 {value}, {label}" for value, label in enumerate(labels[1:]))
        if len(labels) > 2:
            end = f"switch i32 %n, {labels[0]} [{cases}\n  ]"
        else:
            end = ["ret void", "br ", "br i1 %c, "][len(labels)] + ", ".join(labels)
        lines += [f"b{block}:", f"  store i32 0, ptr %p {{{block + 1}}}", f"  {end}"]
    return "\n".join([*lines, "}\n"])
