"""Static functions of several files that go by one name, and therefore share one profile."""

from posixpath import basename

from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.demangling import display_name
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.tables import ABSENT
from samplecheck.results.text import counted


def warn_of_namesakes(scheme: Scheme) -> list[Diagnostic]:
    """Inlined copies stay apart under their callers, and gcov version 3 has the files."""
    profile, program = scheme.profile, scheme.program
    files: dict[str, list[str]] = {}
    for function in scheme.functions.with_namesakes():
        if not function.rename and not function.gap:
            name = function.name
            row = profile.names.find(name)
            if row == ABSENT or profile.find_top_level(row) == ABSENT or row in profile.name_files:
                continue
            own = (one for one in function.definitions if program.name_of(one) == name)
            paths = {basename(program.function_file[one].path) for one in own} - {""}
            if len(paths) > 1 and name != "main" and not is_startup_function(name):
                files[name] = sorted(paths)
    if not files:
        return []
    first = next(iter(files))
    others = f", and so it is with {counted(len(files) - 1, 'more name')}" if len(files) > 1 else ""
    return [
        Diagnostic(
            "shared-profile",
            f"{display_name(first)} is defined in {' and '.join(files[first][:2])}, "
            f"and the compiler gives each the samples of both{others}",
            "rename one, or build with `-funique-internal-linkage-names` (Clang), and collect a new profile",
            functions=tuple(files)[:FUNCTIONS_NAMED],
        )
    ]
