"""The reader of recordings against `perf script`, on what this machine's `perf record` writes."""

import re
import subprocess
from collections import Counter

import pytest
from support.recordings import BASE, Writer, require_perf

from samplecheck.files.runs import one_run
from samplecheck.profiles.reader import read_samples

LIBRARY = "unsigned NAME(unsigned n) { volatile unsigned sum = 0; while (n--) sum += n % 7; return sum; }"
# Threads, a child, a child that runs another program, and two libraries that take turns at one address.
PROGRAM = """
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static void *spin(void *unused) { for (volatile int i = 0; i < 9000000; i++); return unused; }
static void visit(const char *file, const char *name) {
    void *library = dlopen(file, RTLD_NOW);
    ((unsigned (*)(unsigned))dlsym(library, name))(9000000);
    dlclose(library);
}
int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, 0, spin, 0);
    if (argc == 1 && !fork()) { spin(0); execl("./fixed", "fixed", "child", NULL); }
    visit("./one.so", "one");
    visit("./two.so", "two");
    pthread_join(thread, 0);
    wait(0);
}
"""
WAYS = {
    "plain": "-e cpu-clock",
    "fixed period": "-e cpu-clock -c 200000 --sample-cpu -d",
    "call graphs": "-e cpu-clock -g",
    "copied stacks": "-e cpu-clock -F 1000 --call-graph dwarf,1024",
    "several events": "-e page-faults/period=1/ -e cpu-clock/call-graph=fp/ -e task-clock",
    "group": "-e {cpu-clock,page-faults}",
    "compressed": "-e cpu-clock -z -m 8",
    "piped": "-e cpu-clock -o -",
    "piped and compressed": "-e cpu-clock -z -o -",
    "IDs in the mappings": "-e cpu-clock --buildid-mmap",
    "a directory": "-e cpu-clock --threads",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")
    require_perf(folder)
    builds = {"app": (PROGRAM, "-pie", "-fPIE"), "fixed": (PROGRAM, "-no-pie")}
    builds |= {f"{name}.so": (LIBRARY, "-shared", "-fPIC", f"-DNAME={name}") for name in ("one", "two")}
    for name, (source, *flags) in builds.items():
        command = ["gcc", "-O1", "-g", "-pthread", *flags, "-xc", "-", "-o", folder / name, "-ldl"]
        subprocess.run(command, input=source, text=True, check=True)
    return folder


def by_perf(file):
    """`dso` and `ip` give the file and the address. Its mapping, as perf prints it, makes that an offset."""
    command = ["perf", "script", "-i", file, "-G", "-F", "event,ip,dso", "--show-mmap-events"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    mappings = re.findall(r"\[(\w+)\((\w+)\) @ (\w+) .*\]: \S+ (/\w.*)", text)
    counts = Counter()
    for address, path in re.findall(r"cpu-clock\S* +(\w+) \((/\w.*)\)", text):
        ranges = ([int(number, 16) for number in one[:3]] for one in mappings if one[3] == path)
        at = int(address, 16)
        counts[
            path, next(at - start + offset for start, size, offset in ranges if 0 <= at - start < size)
        ] += 1
    return counts


@one_run()
def ours(file):
    files = read_samples(str(file)).files
    return {(one.path, offset): round(count) for one in files for offset, count in files[one].items()}


@pytest.mark.parametrize("way", WAYS)
def test_every_sample_is_where_perf_script_has_it(built, tmp_path, way):
    file, flags = tmp_path / "perf.data", WAYS[way].split()
    command = ["perf", "record", "-q", "-N", *([] if "-o" in flags else ["-o", file]), *flags, "./app"]
    done = subprocess.run(command, cwd=built, capture_output=True)
    if done.returncode:
        pytest.skip(f"this machine does not let perf record in that way: {done.stderr[:200]}")
    if "-o" in flags:
        file.write_bytes(done.stdout)
    expected = by_perf(file)
    assert {path for path, _ in expected} >= {
        str(built / name) for name in ("app", "fixed", "one.so", "two.so")
    }
    assert ours(file) == expected


@pytest.mark.parametrize("piped", [False, True])
def test_perf_reads_what_the_tests_write(tmp_path, piped):
    writer = Writer(architecture="aarch64")
    writer.map("/srv/app", offset=0x2000)
    writer.fork(2, 1, 1)
    writer.sample(BASE + 4, 2, 2)
    file = writer.save(tmp_path / "perf.data", piped=piped)
    assert ours(file) == by_perf(file) == {("/srv/app", 0x2004): 1}
