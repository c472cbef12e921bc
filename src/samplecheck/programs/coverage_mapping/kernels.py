"""Finds SYCL kernels in the host code of Intel's DPC++.

The compiler writes a `KernelInfo` class for each kernel, and the runtime asks its `isESIMD()` once
for each launch. The other members run any number of times.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from samplecheck.model.coverage_mapping import MappedFunction, MappedKernel
from samplecheck.model.names.demangling import display_name
from samplecheck.model.names.mangling import without_file
from samplecheck.model.names.pieces import skip_brackets
from samplecheck.model.tables import decode_name, encode_name

# The member of a `KernelInfo<Name>`, or of a `KernelInfoData<'_', 'Z', ...>` for a kernel without a name.
_KERNEL_INFO = r"_ZN(?:4sycl3_V1|2cl4sycl)6detail(?:10KernelInfo|14KernelInfoData)I"
_TELLER = re.compile(_KERNEL_INFO + r"(.+)E7isESIMDEv")
_CHARACTERS = re.compile(r"J(?:Lc\d{2,3}E)+E")
_TYPE_NAME = "_ZTS"
# What the runtime launches in place of a kernel when it rounds the range up.
_TWIN = re.compile(r"(?:sycl::_V1|cl::sycl)::detail::(?:__pf_kernel_wrapper|RoundedRangeKernel\w*)(?=<)")
_LAUNCH = re.compile(r"(?:parallel_for|single_task)\w*(?=<)")
_BRACKET_OR_COMMA = re.compile(rb"[<(,]")
_MANGLED_TOKEN = re.compile(r"L[a-z]n?\d+E|(?P<length>\d{1,6})|S(?P<reference>[0-9A-Z]{0,4})_|.", re.DOTALL)
# The three namespaces and the template, which back references count before the kernel's name.
_REFERENCES_BEFORE_NAME = 4


def is_kernel_info(name: str) -> bool:
    return re.match(_KERNEL_INFO, without_file(name)) is not None


def find_kernels(functions: list[MappedFunction], symbols: Callable[[], Iterable[str]]) -> list[MappedKernel]:
    """`symbols` gives the names of the targets' other functions, which is slow."""
    kernels: dict[str, MappedKernel] = {}
    for function in functions:
        if found := _TELLER.fullmatch(without_file(function.name)):
            name, type = _name_and_type(found)
            twin = _TWIN.match(type)
            own_type = _arguments(type, twin.end())[-1] if twin else type
            kernel = kernels.setdefault(own_type, MappedKernel(name, own_type))
            kernel.tellers.append(function)
            if not twin:
                kernel.name = name
    if kernels:
        _find_bodies(kernels, _call_operators(functions), symbols)
    return list(kernels.values())


def _name_and_type(teller: re.Match[str]) -> tuple[str, str]:
    """A kernel is named after a type, as `typeid` names it."""
    mangled = teller[1]
    if _CHARACTERS.fullmatch(mangled):
        name = "".join(chr(int(code)) for code in re.findall(r"\d+", mangled))
        return name, _named_type(name)
    member = display_name(teller[0])
    type = _arguments(member, member.find("<"))[0] if "<" in member else mangled
    name = _TYPE_NAME + "".join(_renumbered(mangled))
    # The type may refer to SYCL's own namespaces, which only a mangler could spell out.
    return (name if _named_type(name) == type else type), type


def _named_type(name: str) -> str:
    return display_name(name).removeprefix("typeinfo name for ")


def _renumbered(mangled: str) -> Iterator[str]:
    end = 0
    while found := _MANGLED_TOKEN.match(mangled, end):
        end = found.end() + int(found["length"] or 0)
        if found["reference"]:
            number = int(found["reference"], 36) - _REFERENCES_BEFORE_NAME
            yield "S_" if number < 0 else f"S{number:X}_"
        else:
            yield mangled[found.start() : end]


def _call_operators(functions: list[MappedFunction]) -> dict[str, list[MappedFunction]]:
    """By the lambda or class that they belong to."""
    operators = defaultdict(list)
    for function in functions:
        if "cl" in function.name:
            owner, _, rest = display_name(without_file(function.name)).rpartition("::operator()")
            if owner and not rest.endswith("'()"):
                # The name of a generic lambda's operator starts with the type that it returns.
                operators[owner.removeprefix("auto ").removeprefix("void ")].append(function)
    return operators


def _find_bodies(
    kernels: dict[str, MappedKernel],
    operators: dict[str, list[MappedFunction]],
    symbols: Callable[[], Iterable[str]],
) -> None:
    """A kernel without a name is its own lambda. Only `parallel_for<Name, Lambda>` ties a name to one."""
    for type, kernel in kernels.items():
        kernel.bodies = operators.get(type, [])
    if all(kernel.bodies for kernel in kernels.values()):
        return
    for symbol in symbols():
        if "parallel_for" in symbol or "single_task" in symbol:
            text = display_name(symbol)
            for launch in _LAUNCH.finditer(text):
                name, *others = _arguments(text, launch.end())
                if name in kernels and not kernels[name].bodies:
                    types = (other.rstrip("&").removesuffix(" const") for other in others)
                    kernels[name].bodies = next((operators[t] for t in types if t in operators), [])


def _arguments(text: str, bracket: int) -> list[str]:
    """The template arguments that open at `bracket`."""
    data = encode_name(text[bracket:])
    end = skip_brackets(data, 0) - 1
    arguments = []
    start = at = 1
    while found := _BRACKET_OR_COMMA.search(data, at, end):
        if found[0] == b",":
            arguments.append(data[start : found.start()])
            start = at = found.end()
        else:
            at = skip_brackets(data, found.start())
    return [decode_name(argument.strip()) for argument in (*arguments, data[start:end])]
