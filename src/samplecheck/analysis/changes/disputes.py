"""What to say when the source's changes do not fit the other inputs."""

from collections.abc import Sequence

from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.results.check import Reason
from samplecheck.results.percent import share_text
from samplecheck.results.text import counted

# With more of the samples in functions that prove the changes wrong, they are wrong elsewhere too.
MAX_PERCENT_CONTRADICTED = 20


def contradiction(
    subject: str, names: Sequence[str], proven: int, total: int, effect: str, remedy: str
) -> tuple[Diagnostic, bool]:
    """The warning, and whether it forbids a pass. `proven` of `total` samples are beyond doubt."""
    share = f", with {share_text(proven, total)} of the samples" if proven else ""
    message = (
        f"the source's changes contradict {subject} in {counted(len(names), 'function')}{share}; {effect}"
    )
    found = Diagnostic(Reason.CHANGES_CONTRADICTED, message, remedy, functions=tuple(names[:FUNCTIONS_NAMED]))
    return found, 100 * proven > MAX_PERCENT_CONTRADICTED * total
