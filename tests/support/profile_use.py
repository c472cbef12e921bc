"""Asks whether a build used a profile."""

from samplecheck.analysis.findings.profile_use import profile_use
from samplecheck.analysis.matching.matcher import match
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import read_program


def use_of(profile, *targets, jobs=1):
    program = read_program(list(map(str, targets)), ReadOptions(jobs=jobs))
    return profile_use(match(read_profile(str(profile)), program))


def paths(use):
    return {profile.path: profile.units for profile in use.profiles}
