"""The command line. Whatever goes wrong, it ends with one message and never with a failed gate's status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from samplecheck.cli.process import ExitStatus, guard_streams, unwinding_on_signals
from samplecheck.errors import SamplecheckError
from samplecheck.files.runs import one_run, this_run

TRACEBACK_VARIABLE = "SAMPLECHECK_TRACEBACK"
# A large check keeps millions of objects and makes few cycles, so frequent passes would only cost time.
_OBJECTS_BETWEEN_COLLECTIONS = 5_000_000


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # spares the last pass, at exit
    guard_streams()
    try:
        from samplecheck.cli.app import app

        with unwinding_on_signals(), one_run():
            # Only the collector can free a cycle, so the process ends without freeing a million objects.
            this_run().kept.append(this_run().kept)
            app(args=arguments, prog_name="samplecheck")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        _report(error)
        sys.exit(ExitStatus.ERROR)


def _report(error: Exception) -> None:
    from samplecheck.cli.output import tell, view_of
    from samplecheck.reports.messages import with_remedy

    if os.environ.get(TRACEBACK_VARIABLE):
        import traceback

        tell("".join(traceback.format_exception(error)))
    if isinstance(error, SamplecheckError):
        cause, remedy = str(error), error.remedy
    elif isinstance(error, MemoryError):
        cause, remedy = "out of memory", "run it where there is more memory"
    else:
        cause = f"internal error: {type(error).__name__}: {error}"
        remedy = f"report this as a bug in samplecheck, with the output that {TRACEBACK_VARIABLE}=1 gives"
    tell(with_remedy(view_of(sys.stderr), "error", cause, remedy))
