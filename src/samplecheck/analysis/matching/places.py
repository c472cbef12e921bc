"""Where each location of a function's profile belongs in the build, and how sure that is."""

from mypy_extensions import i64

from samplecheck.analysis.matching.discriminators import profile_key
from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, Trace
from samplecheck.model.edit import DROP
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.profile import Keys
from samplecheck.model.program import GCC_DISCRIMINATORS


def new_location(function: ProfiledFunction, location: i64, keys: Keys) -> i64:
    key = profile_key(location, keys, function.traits)
    if key in function.moved_keys:
        return _at_key(function, location, function.moved_keys[key], keys)
    offset = offset_of(location)
    lines = function.moves.get(offset, 0)
    if lines == REWRITTEN:
        return DROP
    wrong = function.wrong_callees.get(offset)
    if wrong is not None and wrong.moved_to is not None:
        return pack(wrong.moved_to, discriminator_of(location))
    return pack(offset + lines, discriminator_of(location))


def new_site(caller: ProfiledFunction, instance: i64, site: i64, keys: Keys) -> i64:
    """For an instance that is inlined into `caller` at `site`."""
    call = caller.absent_calls.get(instance)
    if call is None or call.trace is Trace.FAINT:
        return new_location(caller, site, keys)
    return DROP if call.trace is Trace.GONE else _at_key(caller, site, call.new_key, keys)


def _at_key(function: ProfiledFunction, location: i64, key: i64, keys: Keys) -> i64:
    """The bits of a discriminator that were not compared stay as they are."""
    discriminator = discriminator_of(location)
    if keys is not Keys.GCOV and not function.traits & GCC_DISCRIMINATORS:
        discriminator ^= discriminator_of(profile_key(location, keys, function.traits)) ^ discriminator_of(
            key
        )
    return pack(offset_of(key), discriminator)


def weakness(function: ProfiledFunction, is_guessed: bool) -> str | None:
    """Why the places of a function that has changed are not to be relied on."""
    if function.checksum_changed and function.rename is None:
        return "its control flow changed, and nothing says which block each probe was"
    if not function.has_drifted:
        return None
    if is_guessed and function.doubt is not None:
        return "its start line is a guess"
    if function.is_by_source:
        return None
    if len(set(function.start_lines)) > 1:
        return "several functions share its name, and so its records"
    rewritten = sum([lines == REWRITTEN for lines in function.moves.values()])
    if rewritten > 1 and 2 * rewritten > len(function.moves):
        return "it was rewritten, and too few of its lines can be found again"
    return None
