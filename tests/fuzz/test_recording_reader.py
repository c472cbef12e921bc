import pytest
from support.fixtures import CALC
from support.fuzzing import fuzz
from support.recordings import CLOCK, PAGE_FAULTS, USUAL, Writer

from samplecheck.files.runs import one_run
from samplecheck.model.recording import Recording
from samplecheck.profiles import perf
from samplecheck.profiles.reader import read_samples
from samplecheck.programs.elf.samples import locate_samples
from samplecheck.programs.reader import read_program


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("compression", [0, perf.RECORD_COMPRESSED2])
@one_run()
def test_mutant_recordings_are_located_or_refused(tmp_path, piped, compression):
    build = CALC.build("release")
    program = read_program([str(build)])
    fields = USUAL | perf.SAMPLE_IDENTIFIER
    writer = Writer([(CLOCK, fields), (PAGE_FAULTS, fields)], build_ids={"/lib": "12" * 20})
    writer.exec(1, 0)
    writer.run(build, {body.starts[0]: 1 for body in program.bodies}).fork(2, 1, 1)

    def use(path):
        if isinstance(recording := read_samples(path), Recording):
            assert locate_samples(recording, program).bodies

    outcomes = fuzz(use, [writer.content(piped, compression)], tmp_path, rounds=200)
    assert outcomes["read"] and outcomes["refused"]
