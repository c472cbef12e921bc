"""Coverage JSON in the shape that rocprof-sys gives it."""

import json


def detail(address, count, function, block=True):
    place = "[calc.c] [{1,1}-{2,2}]" if block else "[calc.c:1]"
    source = f"int {function}() {place}"
    return {
        "count": count,
        "line": 1,
        "address": address,
        "module": "calc.c",
        "function": function,
        "source": source,
    }


def document(details, root="rocprofsys", unlisted=()):
    """`unlisted` are details that only the summary tells of."""
    every = [*details, *unlisted]
    hit = [one for one in every if one["count"]]
    share = len(hit) / len(every) if every else float("nan")
    summary = {
        "cereal_class_version": 0,
        "count": len(hit),
        "size": len(every),
        "covered": _sets(hit),
        "possible": _sets(every),
        "coverage": dict.fromkeys(("total", "addresses", "modules", "functions"), share),
    }
    return json.dumps({root: {"coverage": {"summary": summary, "details": details}}}, indent=4)


def _sets(details):
    keys = {"addresses": "address", "modules": "module", "functions": "function"}
    return {plural: sorted({one[key] for one in details}) for plural, key in keys.items()}
