"""Asks `opt` what LLVM's sample profile loader does with a module."""

import re
import subprocess

VERSIONS = ["19", "22"]

_NO_INLINING = [
    "-passes=sample-profile",
    "-disable-sample-loader-inlining",
    "-sample-profile-top-down-load=false",
    "-use-profiled-call-graph=false",
]
_WARNING = re.compile(r"^warning: (.*):(\d+): (\d+) of (\d+) available profile (records|samples) ", re.M)


def run(*command, stdin=None, cwd=None):
    done = subprocess.run(list(map(str, command)), input=stdin, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def load_profile(version, profile, ir, *flags):
    """`opt` skips a function without this attribute, which Clang adds only when it has a profile."""
    ir = re.sub(r"^(attributes #\d+ = \{)", r'\1 "use-sample-profile"', ir, flags=re.M)
    return run(f"opt-{version}", *_NO_INLINING, f"-sample-profile-file={profile}", *flags, stdin=ir)


def coverage_counts(version, profile, ir, *flags):
    """(file, line, used, total, metric) of every warning that LLVM can give, sorted."""
    always = [f"-sample-profile-check-{metric}-coverage=4294967295" for metric in ("record", "sample")]
    warnings = load_profile(version, profile, ir, *always, "-disable-output", *flags).stderr
    return sorted(
        (file, int(line), int(used), int(total), metric)
        for file, line, used, total, metric in _WARNING.findall(warnings)
    )


def our_counts(result):
    """The same from the result of a check."""
    return sorted(
        (counts.file, counts.line, applied.used, applied.total, metric)
        for function in result.functions
        for counts in function.llvm
        for metric, applied in [("records", counts.records), ("samples", counts.samples)]
    )


def flatten(version, profile, output):
    layout = "--convert-sample-profile-layout=flat"
    run(f"llvm-profdata-{version}", "merge", "--sample", "--text", layout, profile, "-o", output)
    return output


def annotations(version, profile, ir, *flags):
    """For each function: its entry count, and each block's `branch_weights` or None."""
    text = load_profile(version, profile, ir, "-S", "-overwrite-existing-weights", *flags).stdout
    nodes = re.findall(r'^(!\d+) = !\{!"(?:branch_weights|function_entry_count)"(.*)', text, re.M)
    numbers = {node: [int(n) for n in re.findall(r"i\d\d (-?\d+)", rest)] for node, rest in nodes}

    def weights(code):
        found = re.search(r"!prof (!\d+)", code)
        return numbers.get(found[1]) if found else None

    functions = {}
    for name, header, body in re.findall(r'^define [^@]*@"?([^"(]+)([^\n]*)\n(.*?)\n}', text, re.M | re.S):
        last_lines = [block.rpartition("\n")[2] for block in body.split("\n\n")]
        branches = [weights(line) if re.match(r" +(br i1|\])", line) else None for line in last_lines]
        functions[name] = ((weights(header) or [-1])[0], branches)
    return functions


def loader_input(version, source, profile, output, *flags):
    """The IR as the loader sees it inside Clang."""
    flags = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", *flags]
    flags += [f"-fprofile-sample-use={profile}", "-mllvm", "-print-before=sample-profile"]
    done = run(f"clang-{version}", "-w", *flags, "-c", source.name, "-o", "/dev/null", cwd=source.parent)
    output.write_text(done.stderr)
    return output
