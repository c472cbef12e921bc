"""Runs Git."""

import os
import subprocess

from samplecheck.errors import SamplecheckError

# A hook inherits these for its own repository and directory.
_OF_THE_CALLER = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_PREFIX", "GIT_DIFF_OPTS"),
)
_PATHSPEC_SETTINGS = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
_SETTINGS = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "log.showSignature=false"),
    *("fastimport.unpackLimit=0", "pack.compression=0"),
)
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


class GitError(SamplecheckError):
    """git ran, and failed."""


def git(folder: str, *arguments: str, given: bytes = b"", **variables: str) -> str:
    return git_bytes(folder, *arguments, given=given, **variables).decode("utf-8", "surrogateescape")


def git_bytes(folder: str, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
    """Run git, so that neither an argument nor the user's settings change what it does or prints."""
    unwanted = (*_OF_THE_CALLER, *_PATHSPEC_SETTINGS)
    environment = {name: value for name, value in os.environ.items() if name not in unwanted} | _ENVIRONMENT
    settings = (word for setting in _SETTINGS for word in ("-c", setting))
    try:
        done = subprocess.run(
            ["git", "--no-pager", "-C", folder, *settings, *arguments],
            input=given,
            capture_output=True,
            env=environment | variables,
            check=False,
        )
    except (OSError, ValueError) as error:
        raise SamplecheckError(
            f"--since needs git, which cannot be run: {getattr(error, 'strerror', error)}",
            remedy="install git, or make the diff where git is and pass it with --patch FILE",
        ) from None
    if done.returncode:
        said = next(iter(os.fsdecode(done.stderr).splitlines()), f"exit status {done.returncode}")
        raise GitError(
            f"`git {arguments[0]}` failed: {said.removeprefix('fatal: ')}",
            remedy="mend what git reports, or pass the changes with --patch FILE",
            path=folder,
        )
    return done.stdout


def fields(output: str) -> list[str]:
    """Of a command that was given `-z`."""
    return output.split("\0")[:-1]
