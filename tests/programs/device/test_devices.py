"""Device code in every form, from the fixture's one kernel. Its profiles are synthetic."""

import re
import shutil
import struct
import zlib

import pytest
from support import zstd
from support.command import run, start
from support.fixtures import CALC, KERNEL

import samplecheck
from samplecheck.model.names.mangling import without_nvcc_hashes, without_offload_file, without_offload_place
from samplecheck.programs.reader import read_program

BLUR = "_Z4blurPKiPiii"
NVCC_PROFILE = KERNEL.folder / "profile-nvcc.txt"
OPENMP_PROFILE = KERNEL.folder / "profile-openmp.txt"
FORMS = [
    "nvcc.ptx",
    "nvcc.cubin",
    "clang.ptx",
    "clang.cubin",
    "clang-full.ptx",
    "clang-full.cubin",
    "amdgpu.hsaco",
]
forms = pytest.mark.parametrize("form", FORMS)


def profile_for(name):
    return NVCC_PROFILE if re.search("nvcc|fatbin|cuda", name) else KERNEL.profile


def check(name, *flags, profile=None):
    source = KERNEL.source("edited" if "-edited" in name else "original")
    inputs = profile or profile_for(name), KERNEL.build(name)
    return run("--format=json", "--source-root", source, *flags, *inputs)


def codes(report):
    return [diagnostic["code"] for diagnostic in report["diagnostics"]]


def inspect(path, *flags):
    return run("inspect", "--format=json", *flags, path).json


def devices(report):
    return [(d["architecture"], d["format"], d["debug_level"]) for d in report["devices"]]


@forms
def test_an_unchanged_build_is_fresh(form):
    done = check(form, "--min-coverage=100")
    # With directives alone, Clang does not name the two inlined functions, so they are in doubt.
    assert done.status == (2 if form.startswith("clang.") else 0)
    assert done.json["summary"]["samples"]["unjudged"] == (4700 if form.startswith("clang.") else 0)
    assert ("approximate" in codes(done.json)) == form.startswith(("nvcc.", "clang."))
    assert ("device-line-directives" in codes(done.json)) == form.startswith("clang.")
    assert ("no-discriminators" in codes(done.json)) == (form != "amdgpu.hsaco")


@forms
def test_added_lines_are_shifted(form):
    done = check(form.replace(".", "-edited."), "--min-coverage=80")
    samples = done.json["summary"]["samples"]
    assert done.status == 1
    assert [f["name"] for f in done.json["functions"] if f["status"] == "drifted"] == [BLUR]
    # All but the kernel's first two lines and `shade`.
    assert (samples["matched"], samples["shifted"] + samples["unjudged"]) == (3800, 31600)


@forms
def test_explain_shows_the_source(form):
    shown = run(
        "explain", "--source-root", KERNEL.source(), profile_for(form), KERNEL.build(form), "--all"
    ).out
    assert re.search(r"^10 +8,100 +matched +44 +sum \+= pixel;", shown, re.M)
    # Its brace is two lines below its name.
    assert re.search(r"^3 +900 +matched +29 +int mean = sum / taps;", shown, re.M)


@forms
def test_reach_knows_the_kernel(form):
    functions = run("reach", "--format=json", profile_for(form), KERNEL.build(form)).json["summary"][
        "functions"
    ]
    assert functions["covered"] == functions["possible"] == (2 if form.startswith("clang.") else 4)


def test_weights_follow_the_branches_of_ptx():
    done = run("explain", "--format=json", NVCC_PROFILE, KERNEL.build("nvcc.ptx"), "blur")
    weights = {block["label"]: block["weight"] for block in done.json["functions"][0]["blocks"]}
    assert (weights["$L__BB1_3"], weights["<4>"], weights["$L__BB1_5"]) == (8100, 800, 8100)


def recorded_lines():
    """For each cubin and function, the lines of each instruction from the outermost frame inward."""
    cubins = {}
    for entry in (KERNEL.folder / "nvdisasm.txt").read_text().splitlines()[1:]:
        if entry.startswith("="):
            functions = cubins[entry[2:]] = {}
            lines, is_after_code = [], True
        elif entry.endswith(":"):
            code = functions[entry[:-1].rpartition("$")[2]] = []
        elif entry.startswith("//"):
            lines = [int(re.search(r",line(\d+)", entry)[1]), *([] if is_after_code else lines)]
            is_after_code = False
        else:
            code.append(lines)
            is_after_code = True
    return cubins


@pytest.mark.parametrize(("name", "functions"), recorded_lines().items(), ids=recorded_lines())
def test_lines_of_cubins_are_those_of_nvdisasm(name, functions):
    ours = {}
    for body in read_program([str(KERNEL.build(name))]).bodies:
        for span in body.spans():
            # nvdisasm does not read the inlined calls in `.debug_info`.
            lines = [frame.line for frame in span.stack][-1 if "full" in name else 0 :]
            ours.setdefault(span.stack[0].function, []).extend([lines] * ((span.end - span.start) // 16))
    assert ours == functions


@pytest.mark.parametrize("form", [form for form in FORMS if not form.startswith("clang.")])
def test_inline_stacks_have_names(form):
    spans = [span for body in read_program([str(KERNEL.build(form))]).bodies for span in body.spans()]
    stacks = {
        tuple((f.function[-9:], f.line) for f in span.stack) for span in spans if span.stack[-1].line == 18
    }
    assert stacks == {
        ((BLUR[-9:], 41), ("tchEPKiii" if "nvcc" in form else "etchPKiii", 22), ("Z5clampii", 18))
    }


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("one-lz4.fatbin", None),
        ("one-lz4.fatbin", "compute_75"),
        ("two.fatbin", "sm_100"),
        ("two.fatbin", "sm_100a"),
        ("two.fatbin", "compute_75"),
        ("cuda-host.o", "sm_75"),
        ("nvcc.ptx", "sm_75"),
        ("two.hipfb", "gfx90a"),
        ("hip-host.o", "gfx90a:xnack+"),
    ],
)
def test_containers(name, arch):
    assert check(name, "--min-coverage=100", *([f"--arch={arch}"] if arch else [])).status == 0


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("two.fatbin", [], ["several architectures", "compute_75, sm_100, sm_75"]),
        ("cuda-host.o", ["--arch=sm75"], ["no code for sm75", "x86_64, compute_75"]),
        ("nvcc.cubin", ["--arch=sm_80"], ["no code for sm_80", "sm_75"]),
        ("nvcc-bare.ptx", [], ["no line information", "-lineinfo", "--cuda-noopt-device-debug"]),
        ("nvcc-bare.cubin", [], ["no line information", "-G"]),
    ],
)
def test_refusals(name, flags, words):
    done = check(name, *flags)
    assert done.status == 2
    assert [word for word in words if word not in " ".join(done.err.split())] == []


def test_a_host_check_leaves_device_code_alone(tmp_path):
    profile = tmp_path / "host.txt"
    profile.write_text("_Z8taps_fori:20:10\n 1: 10\n 2: 10\n")
    build = tmp_path / "build"
    build.mkdir()
    damaged = KERNEL.build("cuda-host.o").read_bytes().replace(b"\x50\xed\x55\xba", b"junk")
    (build / "host.o").write_bytes(damaged)
    (build / "kernel.ptx").write_text(".version 9.0\n.target sm_75\ncut off")
    shutil.copy(KERNEL.build("two.fatbin"), build)
    for target, flags in [(build, []), (build / "host.o", []), (build / "host.o", ["--arch=x86_64"])]:
        done = run("--format=json", "--min-coverage=100", *flags, profile, target)
        assert (done.status, done.json["diagnostics"], done.err) == (0, [], "")
    assert codes(inspect(build / "host.o")) == ["unreadable-device-code"]
    assert run("--arch=sm_75", profile, build / "host.o").status == 2

    _, imports = start(profile, build, python=("-X", "importtime", "-m", "samplecheck")).communicate()
    assert b"programs.reader" in imports and b"programs.device" not in imports


def test_a_device_profile_against_the_host_is_told_of_arch():
    assert "device-code-not-read" in codes(check("cuda-host.o").json)
    assert "device-code-not-read" not in codes(
        run("--format=json", KERNEL.profile, CALC.build("release")).json
    )


def test_a_directory_of_device_code(tmp_path):
    for name in ("nvcc.cubin", "nvcc-edited.ptx"):
        shutil.copy(KERNEL.build(name), tmp_path)
    assert run("--min-coverage=100", "--source-root", KERNEL.source(), NVCC_PROFILE, tmp_path).status == 0
    assert run("--min-coverage=100", "--arch=compute_75", NVCC_PROFILE, tmp_path).status == 1


def test_inspect_keeps_host_and_device_apart():
    directives = "line-directives-only"
    host = inspect(KERNEL.build("cuda-host.o"))
    assert (host["debug_level"], host["architectures"]) == ("full", ["x86_64"])
    assert devices(host) == [
        ("compute_75", "ptx", directives),
        ("sm_100", "cubin", directives),
        ("sm_75", "cubin", directives),
    ]
    assert inspect(KERNEL.build("cuda-host.o"), "--arch=sm_75")["debug_level"] == directives
    bundle = inspect(KERNEL.build("two.hipfb"))
    assert bundle["format"] == "offload-bundle"
    assert devices(bundle) == [("gfx1100", "amdgpu", "full"), ("gfx90a", "amdgpu", "full")]
    assert devices(inspect(KERNEL.build("nvcc-bare.cubin"))) == [("sm_75", "cubin", "none")]
    assert devices(inspect(CALC.build("release"))) == []


def test_a_new_checkout_renames_kernels_and_static_functions():
    assert check("openmp-host.o", "--arch=sm_75", "--min-coverage=100", profile=OPENMP_PROFILE).status == 0
    moved = check("openmp-elsewhere.o", "--arch=sm_75", profile=OPENMP_PROFILE).json
    assert (codes(moved)[0], moved["summary"]["samples"]["renamed"]) == ("offload-id-changed", 2300)
    moved = check("nvcc-elsewhere.ptx").json
    assert (codes(moved)[0], moved["summary"]["samples"]["renamed"]) == ("nvcc-hash-changed", 4700)


@pytest.mark.parametrize(
    ("stable", "name", "same", "other"),
    [
        (
            without_nvcc_hashes,
            "_ZN41_INTERNAL_f1f5cd8f_5_an_cu_244cb1ed_2491543_GLOBAL__N__f1f5cd8f_5_an_cu_244cb1ed_249151fEi",
            "_ZN39_INTERNAL_0badcafe_5_an_cu_244cb1ed_77741_GLOBAL__N__0badcafe_5_an_cu_244cb1ed_7771fEi",
            "_ZN41_INTERNAL_f1f5cd8f_5_on_cu_244cb1ed_2491543_GLOBAL__N__f1f5cd8f_5_on_cu_244cb1ed_249151fEi",
        ),
        (
            without_nvcc_hashes,
            "__nv_static_32__f1f5cd8f_5_an_cu_244cb1ed_24915__Z1kPi",
            "__nv_static_26__0badcafe_5_an_cu_12345678__Z1kPi",
            "__nv_static_32__f1f5cd8f_5_an_cu_244cb1ed_24915__Z1jPi",
        ),
        (without_offload_file, *(f"__omp_offloading_{x}" for x in ("fe_1a_f_l2", "3_b_f_l2", "fe_1a_f_l3"))),
        (
            without_offload_place,
            *(f"__omp_offloading_{x}" for x in ("fe_1a_f_l2_debug__", "3_b_f_l9_debug__", "fe_1a_f_l2")),
        ),
    ],
)
def test_stable_parts_of_names(stable, name, same, other):
    assert stable(name) == stable(same) != stable(other)


def test_a_fat_binary_drops_the_comments_that_name_the_compiler():
    units = inspect(KERNEL.build("two.fatbin"), "--arch=compute_75")["units"]
    assert [unit["compiler"] for unit in units] == ["nvcc"]


def test_shared_memory_takes_no_room_in_a_relocatable_cubin():
    found = inspect(KERNEL.build("nvcc-relocatable.cubin"))
    assert (found["debug_level"], found["functions"]) == ("line-directives-only", 1)


def compressed_bundle(version, method, compress):
    stored = KERNEL.build("two.hipfb").read_bytes()
    plain = zstd.decompress(stored[stored.index(zstd.FRAME_MAGIC) :])
    layout = struct.Struct("<4sHHII8x" if version == 2 else "<4sHHQQ8x")
    data = compress(plain)
    return layout.pack(b"CCOB", version, method, layout.size + len(data), len(plain)) + data


@pytest.mark.parametrize("bundle", [(2, 0, zlib.compress), (3, 0, zlib.compress), (2, 1, zstd.compress)])
def test_containers_in_a_row(bundle, tmp_path):
    path = tmp_path / "linked"
    path.write_bytes(compressed_bundle(*bundle) + bytes(5000) + KERNEL.build("one-lz4.fatbin").read_bytes())
    assert inspect(path)["architectures"] == ["compute_75", "gfx1100", "gfx90a", "sm_75"]


def patched(name, offset, replacement):
    data = KERNEL.build(name).read_bytes()
    return data[:offset] + replacement + data[offset + len(replacement) :]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (patched("one-lz4.fatbin", 57, b"\x10"), "compressed in an unknown way"),
        (patched("two.hipfb", 6, b"\x07"), "compressed in an unknown way"),
        (patched("one-lz4.fatbin", 80, bytes(64)), "LZ4 data is damaged"),
        (patched("one-lz4.fatbin", 72, b"\xff" * 8), "expands beyond the limit"),
        (patched("one-lz4.fatbin", 20, bytes(4)), "do not fit together"),
        (patched("two.hipfb", 16, b"\x01\0"), "where its header says 1"),
        (compressed_bundle(2, 0, lambda data: zlib.compress(data)[:-9]), "does not expand to the stated"),
        (compressed_bundle(2, 0, lambda data: zlib.compress(data * 2)), "does not expand to the stated"),
        (compressed_bundle(2, 0, lambda data: data), "zlib data is damaged"),
        (KERNEL.build("two.fatbin").read_bytes()[:-100], "cut off"),
        (KERNEL.build("two.hipfb").read_bytes()[:-100], "cut off"),
        (KERNEL.build("nvcc.cubin").read_bytes()[:3000], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_containers(data, cause, tmp_path):
    (tmp_path / "damaged").write_bytes(data)
    with pytest.raises(samplecheck.SamplecheckError, match=cause):
        samplecheck.check(NVCC_PROFILE, tmp_path / "damaged")
