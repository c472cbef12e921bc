"""The functions of a Go profile that were never part of this program: a test's, or another system's."""

from collections.abc import Mapping
from posixpath import basename

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.go_build import SYSTEMS, platform_of
from samplecheck.model.names.go import is_implicit, is_of_a_test, package_of
from samplecheck.model.program import Program

# They have files for some systems only, whose names do not say so.
_NEAR_THE_SYSTEM = ("syscall", "os", "net")


def strangers(files: Mapping[ProfiledFunction, str], program: Program) -> dict[ProfiledFunction, Cause]:
    """`files` are where the profile has each. The build lacks these, or has other code of their name."""
    built = {basename(file.path) for file in set(program.function_file) if file.path}
    own = {word for file in built for word in platform_of(file)}
    unbuilt = {function: file for function, path in files.items() if (file := basename(path)) not in built}
    others = {word for file in unbuilt.values() for word in platform_of(file)} - own
    platform = "/".join(sorted(others, key=lambda word: (word not in SYSTEMS, word)))
    other_system = causes.OTHER_SYSTEM._replace(
        message=causes.OTHER_SYSTEM.message.replace("{platform}", platform)
    )
    found = {}
    for function, file in unbuilt.items():
        is_low = is_implicit(function.name) or package_of(function.name) in _NEAR_THE_SYSTEM
        if is_of_a_test(function.name, file) and (file or function.is_missing):
            found[function] = causes.TEST_CODE
        elif others.intersection(platform_of(file)) or (is_low and others & SYSTEMS):
            found[function] = other_system
    return found
