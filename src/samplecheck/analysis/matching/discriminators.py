"""When a profile's discriminator and the program's mean the same. Both are brought to one form."""

from mypy_extensions import i64

from samplecheck.model.location import (
    FLOW_SENSITIVE_BASE_MASK,
    GCC_BASE_MASK,
    base_discriminator,
    discriminator_of,
    is_probe_discriminator,
    offset_of,
    pack,
    probe_base,
)
from samplecheck.model.profile import Keys
from samplecheck.model.program import (
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    GCC_PACKS_DISCRIMINATORS,
    NO_DISCRIMINATORS,
)


def profile_key(location: i64, keys: Keys, traits: i64) -> i64:
    """The form in which a profile's location is looked up in a function with these traits."""
    discriminator = discriminator_of(location)
    if discriminator == 0:
        return location
    if traits & NO_DISCRIMINATORS or keys is Keys.PROBES:
        discriminator = 0
    elif traits & FLOW_SENSITIVE or keys is Keys.FLOW_SENSITIVE:
        # The upper bits number machine blocks, which the profile itself rearranges. A text
        # profile does not say that it has them, but its program does.
        discriminator &= FLOW_SENSITIVE_BASE_MASK
    elif keys is Keys.GCOV and not traits & GCC_DISCRIMINATORS:
        discriminator = base_discriminator(discriminator)
    return pack(offset_of(location), discriminator)


def program_key(location: i64, traits: i64) -> i64:
    """The form in which a program's location is compared with `profile_key`."""
    raw = discriminator_of(location)
    if traits & NO_DISCRIMINATORS:
        discriminator: i64 = 0
    elif traits & FLOW_SENSITIVE:
        discriminator = raw & FLOW_SENSITIVE_BASE_MASK
    elif is_probe_discriminator(raw) and not traits & GCC_DISCRIMINATORS:
        discriminator = probe_base(raw)
    else:
        discriminator = base_discriminator(raw)
    return pack(offset_of(location), discriminator)


def program_keys(location: i64, traits: i64) -> list[int]:
    """Every key that a program's location answers to, the most exact first."""
    if traits & GCC_DISCRIMINATORS and not traits & NO_DISCRIMINATORS and discriminator_of(location):
        # GCC's tools keep the number, llvm-profgen decodes it as if Clang had written it, and
        # GCC before 13 looks records up by line alone.
        number = discriminator_of(location)
        if traits & GCC_PACKS_DISCRIMINATORS:
            number &= GCC_BASE_MASK
        offset = offset_of(location)
        return [pack(offset, number), program_key(location, traits), pack(offset, 0)]
    return [program_key(location, traits)]
