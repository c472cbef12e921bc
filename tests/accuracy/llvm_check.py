"""LLVM's own answer: Clang's -sample-profile-check-sample-coverage, summed over functions."""

import re
import subprocess
from pathlib import Path

# What `clang -O2 -fprofile-sample-use` runs from the corpus's IR up to the profile loader.
# Stopping there gives the same warnings without the cost of optimising.
PASSES = "inferattrs,function(lower-expect,simplifycfg,sroa,early-cse),sample-profile"
# A function warns only below this percentage, and sample coverage can exceed 100.
ALWAYS_WARN = 2**32 - 1


def llvm_coverage(profile: Path, ir_files: list[Path]) -> float:
    command = [f"-passes={PASSES}", f"-sample-profile-file={profile}", "-disable-output"]
    command.append(f"-sample-profile-check-sample-coverage={ALWAYS_WARN}")
    used = available = 0
    for file in ir_files:
        # Clang adds this attribute when it is given a profile; the loader skips functions without it.
        ir = re.sub(r"^attributes #\d+ = \{", r'\g<0> "use-sample-profile"', file.read_text(), flags=re.M)
        opt = f"opt-{re.search(r'clang version ([0-9]+)', ir)[1]}"
        warnings = subprocess.run(
            [opt, *command], input=ir, capture_output=True, text=True, check=True
        ).stderr
        for applied, total in re.findall(r"(\d+) of (\d+) available profile samples", warnings):
            used += int(applied)
            available += int(total)
    return 100 * used / available
