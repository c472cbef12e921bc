"""The pseudo-probes of a module. Those of calls are in their discriminators, so the program has them."""

import re
from functools import partial

from samplecheck.model.probes import Descriptor, ProbeReader, Probes
from samplecheck.programs.ir.body import DAMAGED
from samplecheck.programs.ir.module import Module
from samplecheck.programs.ir.syntax import STRING, malformed, symbol

_LIST = re.compile(r"\n!llvm\.pseudo_probe_desc = (.*)")
_TUPLE = re.compile(r"\n[ \t]*+(!\d++) = (?:distinct )?!\{(i64 .*)")
_DESCRIPTOR = re.compile(rf"i64 (-?\d{{1,19}}), i64 (-?\d{{1,19}}), !({STRING})")
_BLOCK_PROBE = re.compile(r"@llvm\.pseudoprobe\(i64 (-?\d{1,19}), i64 (\d{1,9}),")


def probe_readers(module: Module, overridden: frozenset[str]) -> list[ProbeReader]:
    return [partial(_read, module, overridden)] if module.has_probes else []


def _read(module: Module, overridden: frozenset[str], probes: Probes) -> None:
    tuples = dict(_TUPLE.findall(module.text))
    descriptors = []
    for listed in _LIST.finditer(module.text):
        for node in re.findall(r"!\d+", listed[1]):
            found = _DESCRIPTOR.match(tuples.get(node, ""))
            if not found:
                error = malformed(module.text, listed.start(1), f"{node[:40]} is no probe descriptor")
                raise error.in_file(module.path, DAMAGED)
            descriptors.append(Descriptor(int(found[1]), int(found[2]), symbol(found[3])))
    last_probes: dict[int, int] = {}
    for guid, probe in _BLOCK_PROBE.findall(module.text):
        last_probes[int(guid)] = max(last_probes.get(int(guid), 0), int(probe))
    probes.add(descriptors, last_probes, overridden=overridden)
