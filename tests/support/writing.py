"""Profiles and edits for the writers' tests."""

import random
import re

from support.profile_files import random_text, read_bytes

from samplecheck.model.edit import DROP, Edits
from samplecheck.model.location import format_location, offset_of, pack
from samplecheck.model.profile import Keys, unsigned
from samplecheck.model.tables import ABSENT
from samplecheck.profiles.writer import write_profile

FLAVOURS = ["", "contexts", "probes", "contexts probes", "vtables"]


def written(profile, format=None):
    return b"".join(write_profile(profile, format))


def flavoured_text(seed, flavour):
    rng = random.Random(seed)
    text = random_text(rng, contexts="contexts" in flavour, probes="probes" in flavour)

    def with_vtables(record):
        entries = [f"_ZTV1{letter}:{rng.randrange(99)}" for letter in rng.sample("ABC", rng.randrange(3))]
        return f"{record[0]}{record[1]}vtables {' '.join(entries)}\n" if entries else record[0]

    return re.sub(r"(?m)^( +[\d.]+: )\d.*\n", with_vtables, text) if "vtables" in flavour else text


def summed(folder, seed):
    """A random profile that gcov can hold: its totals are sums, and it has no discriminators."""
    profile = read_bytes(folder, re.sub(r"(?m)^( +\d+)\.\d+", r"\1", flavoured_text(seed, "")))
    for row, total in enumerate(sums(profile)):
        profile.instance_total[row] = total
    return profile


def sums(profile):
    totals = [0] * len(profile.instance_name)
    for row, count in zip(profile.record_instance, profile.record_count, strict=True):
        while row != ABSENT:
            totals[row] += count
            row = profile.instance_parent[row]
    return totals


def random_edits(profile, seed, drops):
    """They depend on the content and not on the rows, so each encoding of a profile gets the same."""
    edits = Edits(profile)

    def moved(location):
        rng = random.Random(f"{seed} {location}")
        if drops and offset_of(location) == 1 + seed % 3:
            return DROP
        return rng.choice([location, pack(rng.randrange(4), 0), pack(offset_of(location) // 2 + 9, 0)])

    for row, location in enumerate(profile.record_location):
        edits.record_location[row] = moved(location)
    for row, site in enumerate(profile.instance_site):
        if profile.instance_parent[row] != ABSENT:
            edits.instance_site[row] = moved(site)
    return edits


def renaming(profile, seed):
    """Some names become one, unless checksums would then conflict."""
    rng = random.Random(seed)
    names = sorted(profile.names.texts)
    shared = [] if profile.keys is Keys.PROBES or any(profile.instance_attributes) else ["merged"]
    return {name: rng.choice([name, name, f"new{number}", *shared]) for number, name in enumerate(names)}


def edited_text(profile, edits):
    """The entries one by one at their new places, with the old totals, for llvm-profdata to add up."""
    parents, sites, contexts = profile.instance_parent, edits.instance_site, set(profile.contexts)
    totals = [unsigned(total) for total in profile.instance_total]

    def rows(column, value):
        return [row for row, entry in enumerate(column) if entry == value]

    def counted(name, count):
        return f"{edits.names[name]}:{unsigned(count)}"

    def body(row, indent):
        for record in rows(profile.record_instance, row):
            if edits.record_location[record] != DROP:
                start = f"{indent}{format_location(edits.record_location[record])}:"
                targets = rows(profile.target_record, record)
                yield f"{start} {unsigned(profile.record_count[record])}"
                yield from (
                    f"{start} 0 {counted(profile.target_name[t], profile.target_count[t])}" for t in targets
                )
        moves = {profile.instance_site[child]: sites[child] for child in rows(parents, row)}
        moves |= {
            profile.record_location[r]: edits.record_location[r] for r in rows(profile.record_instance, row)
        }
        for old, new in moves.items():
            for entry in profile.vtables.get((row, old), {}).items() if new != DROP else ():
                yield f"{indent}{format_location(new)}: vtables {counted(*entry)}"
        for child in [] if contexts else rows(parents, row):
            if sites[child] != DROP:
                name = edits.names[profile.instance_name[child]]
                yield f"{indent}{format_location(sites[child])}: {name}:{totals[child]}"
                yield from body(child, indent + " ")
        if profile.keys is Keys.PROBES:
            yield f"{indent}!CFGChecksum: {unsigned(profile.instance_checksum[row])}"
        if profile.instance_attributes[row]:
            yield f"{indent}!Attributes: {profile.instance_attributes[row]}"

    def functions(row, callers):
        name = callers + edits.names[profile.instance_name[row]]
        longer = rows(parents, row) if contexts else []
        if row in contexts or not contexts:
            total = totals[row] - sum(totals[child] for child in longer)
            yield f"{f'[{name}]' if contexts else name}:{total}:{unsigned(profile.instance_head[row])}"
            yield from body(row, " ")
        for child in longer:
            if sites[child] != DROP:
                yield from functions(child, f"{name}:{format_location(sites[child])} @ ")

    return "".join(f"{line}\n" for row in rows(parents, ABSENT) for line in functions(row, ""))
