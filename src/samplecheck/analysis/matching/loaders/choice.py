"""Which compiler reads a profile."""

from samplecheck.analysis.matching.loaders.gcc import GccLoader
from samplecheck.analysis.matching.loaders.llvm import LlvmLoader
from samplecheck.analysis.matching.loaders.loader import Loader
from samplecheck.analysis.matching.scheme import Scheme


def loader_of(scheme: Scheme) -> Loader | None:
    """None for counters and for Go, whose functions are looked up under their whole names."""
    if scheme.profile.keys.are_counters or scheme.profile.stacks:
        return None
    return GccLoader(scheme) if scheme.profile.gcov_version.isdigit() else LlvmLoader(scheme)
