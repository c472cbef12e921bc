"""Which of several targets the samples are in."""

from collections import Counter

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.profile import unsigned
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import TargetShare


def target_shares(matching: Matching, left_out: frozenset[str]) -> tuple[TargetShare, ...]:
    """Inlined samples go with the outermost function around them that the targets have."""
    profile, program = matching.profile, matching.program
    if len(program.targets) < 2 or not program.bodies:
        return ()
    of_name = []
    for function in map(matching.functions.of_name, range(len(profile.names))):
        body = program.function_host[function.definitions[0]] if function.definitions else ABSENT
        of_name.append(
            (ABSENT if body == ABSENT else program.body_target[body], function.name not in left_out)
        )
    owners: list[int] = []
    for name, parent in zip(profile.instance_name, profile.instance_parent, strict=True):
        owners.append(of_name[name][0] if parent == ABSENT or owners[parent] == ABSENT else owners[parent])
    samples: Counter[int] = Counter(dict.fromkeys(range(len(program.targets)), 0))
    duplicated, names = duplicated_instances(profile), profile.instance_name
    for instance, count in zip(profile.record_instance, profile.record_count, strict=True):
        if owners[instance] != ABSENT and of_name[names[instance]][1] and not duplicated[instance]:
            samples[owners[instance]] += unsigned(count)
    return tuple(TargetShare(program.targets[target].path, count) for target, count in samples.most_common())
