"""Short ways to ask what a check found."""

from support.command import run


def report(*arguments, status=0):
    done = run("--format", "json", *arguments)
    assert done.status == status, done.err
    return done.json


def not_fresh(found):
    """The status of each function that is not fresh, by its name without parameters."""
    return {
        function["display_name"].partition("(")[0] or function["name"]: function["status"]
        for function in found["functions"]
        if function["status"] != "fresh"
    }


def function(found, part):
    """The one function that has `part` in its linkage name."""
    (only,) = (function for function in found["functions"] if part in function["name"])
    return only


def codes(found):
    return [diagnostic["code"] for diagnostic in found["diagnostics"]]
