"""Functions of IR whose blocks have no labels, with the numbers that LLVM gives those blocks."""

_DECLARATIONS = """%pair = type { i32, i32 }
declare void @nothing(ptr)
declare void @any(...)
declare i32 @number()
"""
_FUNCTIONS = {
    "plain": ("i1 %c", "br i1 %c, label %1, label %2|br label %2|ret void", "0 1 2"),
    "old comments": ("i1 %0", "br label %2|; <label>:2:  ; preds = %1|ret void", "1 2"),
    "values": ("i32 %0, i32 %n", "%2 = add i32 %0, 1|%sum = add i32 %2, 1|br label %3|ret void", "1 3"),
    "unwritten values": ("i32 %n", "add i32 %n, 1|call i32 @number()|br label %3|ret void", "0 3"),
    "no values": (
        "ptr %p",
        "store i32 1, ptr %p|call void @nothing(ptr %p)|tail call void (...) @any()|br label %1|ret void",
        "0 1",
    ),
    "unwritten parameters": (
        'i32, %pair, { i32, i1 } %"a, b", ptr byval(%pair), <2 x i8> noundef, ...',
        "br label %5|ret void",
        "4 5",
    ),
    "among labels": ("", "start:|br label %0|br label %1|1:|br label %2|ret void", "start 0 1 2"),
    "gaps": ("i32 %4", "br label %9|9:|%20 = add i32 %4, 1|br label %21|ret void", "5 9 21"),
}
UNLABELLED = {
    name: (
        f"{_DECLARATIONS}define void @f({parameters}) #0 {{\n" + body.replace("|", "\n") + "\n}",
        labels.split(),
    )
    for name, (parameters, body, labels) in _FUNCTIONS.items()
}
