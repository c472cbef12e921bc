"""Profiles for the readers' tests: recorded ones, random ones, and encoders for what no tool here writes."""

import struct

from support.fixtures import FIXTURES

from samplecheck.model.location import format_location
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import unsigned
from samplecheck.profiles.reader import read_profile

FORMATS = FIXTURES / "formats"

RAW_MAGIC = bytes.fromhex("ffe5d0b1f4c994a85367")
EXTBINARY_MAGIC = bytes.fromhex("84e4d0b1f4c994a85367")


def read_bytes(folder, data):
    path = folder / "profile"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return read_profile(str(path))


def recorded(name):
    return read_profile(str(FORMATS / name))


def contents(profile, *, hashed=False):
    """Everything counted, by a readable key such as `main 3 scan 2.1`. It does not depend on row order."""
    names = [str(name_hash(name)) if hashed else name for name in profile.names.texts]
    paths, found = [], {}
    for row, parent in enumerate(profile.instance_parent):
        prefix = f"{paths[parent]} {format_location(profile.instance_site[row])} " if parent >= 0 else ""
        paths.append(prefix + names[profile.instance_name[row]])
        found[paths[row]] = (unsigned(profile.instance_total[row]), unsigned(profile.instance_head[row]))
    records = [
        f"{paths[instance]} {format_location(location)}"
        for instance, location in zip(profile.record_instance, profile.record_location, strict=True)
    ]
    found.update(zip(records, map(unsigned, profile.record_count), strict=True))
    for record, name, count in zip(
        profile.target_record, profile.target_name, profile.target_count, strict=True
    ):
        found[f"{records[record]} -> {names[name]}"] = unsigned(count)
    return found


def metadata(profile):
    """The name, checksum and attributes of each instance that has either."""
    rows = zip(profile.instance_name, profile.instance_checksum, profile.instance_attributes, strict=True)
    return sorted(
        (profile.names.texts[name], unsigned(sum_), bits) for name, sum_, bits in rows if sum_ or bits
    )


def random_text(rng, *, contexts=False, probes=False):
    """A valid text profile with unsorted and repeated entries."""
    names = [f"_Z1f{number}v" for number in range(12)] + ["g.llvm.7", "h.__uniq.12"]
    callees = names if contexts else [*names, "ns::f<char *>", "größe"]

    def count():
        return rng.choice((0, rng.randrange(100), rng.randrange(1 << 20), rng.randrange(1 << 40)))

    def location():
        return f"{rng.choice((0, 1, 2, 3, 200, 65535))}{rng.choice(('', '', '.1', '.514', '.4294967295'))}"

    def body(name, depth):
        indent = " " * depth
        for _ in range(rng.randrange(6)):
            if contexts or depth > 4 or rng.random() < 0.7:
                targets = "".join(f" {callee}:{count()}" for callee in rng.sample(callees, rng.randrange(3)))
                yield f"{indent}{location()}: {count()}{targets}"
            else:
                callee = rng.choice(callees)
                yield f"{indent}{location()}: {callee}:{count()}"
                yield from body(callee, depth + 1)
        if probes:
            yield f"{indent}!CFGChecksum: {name_hash(name)}"

    lines = []
    for _ in range(40):
        header = name = rng.choice(callees)
        if contexts:
            callers = "".join(f"{rng.choice(names[:3])}:{location()} @ " for _ in range(rng.randrange(4)))
            header = f"[{callers}{name}]"
        lines += [f"{header}:{count()}:{count()}", *body(name, 1)]
    return "\n".join([*lines, ""])


def uleb(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


EMPTY_SUMMARY = uleb(0, 0, 0, 0, 0, 0)


def extbinary(*sections):
    """Each section is (type, flags, content)."""
    table = EXTBINARY_MAGIC + struct.pack("<Q", len(sections))
    offset = len(table) + 32 * len(sections)
    for kind, flags, content in sections:
        table += struct.pack("<4Q", kind, flags, offset, len(content))
        offset += len(content)
    return table + b"".join(content for _, _, content in sections)


def gcov(profile, version, *, timestamps=True):
    """The profile in the layout of gcov version 1, 2 or 3."""
    names = ["", *profile.names.texts]

    def words(*numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    def counter(number):
        return struct.pack("<q", number)

    def string(text):
        raw = text.encode() + b"\0"
        if version == 1:
            raw += b"\0" * (-len(raw) % 4)
        return words(len(raw) // 4 if version == 1 else len(raw)) + raw

    def location(packed):
        return words(packed >> 32 << 16 | packed & 0xFFFF)

    def rows(column, value):
        return [row for row, entry in enumerate(column) if entry == value]

    def instance(row):
        records, callees = rows(profile.record_instance, row), rows(profile.instance_parent, row)
        data = words(profile.instance_name[row] + 1, len(records), len(callees))
        for record in records:
            targets = rows(profile.target_record, record)
            data += location(profile.record_location[record]) + words(len(targets))
            data += counter(profile.record_count[record])
            for target in targets:
                data += (
                    words(7)
                    + counter(profile.target_name[target] + 1)
                    + counter(profile.target_count[target])
                )
        return data + b"".join(
            location(profile.instance_site[callee]) + instance(callee) for callee in callees
        )

    data = b"adcg" + words(version, 0)
    if version == 3:
        data += words(0xA8000000) + counter(0) * 5 + counter(1) + words(990000) + counter(0) * 2
    files = list(dict.fromkeys(profile.name_files.values()))
    data += words(0xAA000000, 0)
    if version == 3:
        data += words(len(files)) + b"".join(map(string, files))
    data += words(len(names))
    for row, name in enumerate(names, -1):
        file = files.index(profile.name_files[row]) if row in profile.name_files else 0xFFFFFFFF
        data += string(name) + (words(file) if version == 3 else b"")
    functions = rows(profile.instance_parent, -1)
    data += words(0xAC000000, 0, len(functions))
    for row in functions:
        data += counter(profile.instance_head[row]) + (counter(9) if version == 3 and timestamps else b"")
        data += instance(row)
    return data + words(0xAE000000, 0, 0)
