"""Every tuned number of the matcher, with its reason.

`make accuracy` and the zoo say whether a change to one of them is for the better.
"""

from typing import Final

# Aligning the lines of a function. A score is the natural logarithm of how much likelier an observation
# is if two lines are the same than if they are unrelated.

# Most lines of any function have code, so finding some says little.
HAS_CODE: Final = 0.7
# A complete profile lists its cold lines too, so a hit also explains a line that would be left over.
HAS_CODE_IN_COMPLETE_PROFILE: Final = 3.0
# An optimiser seldom removes a line that had code in the profiled build.
NO_CODE: Final = -2.5
# When it does, it removes the neighbouring lines with it.
NO_CODE_AGAIN: Final = -1.8
# Few lines have several blocks, so each shared discriminator speaks for a line.
SAME_DISCRIMINATOR: Final = 1.0
# An optimiser drops a discriminator now and then, so an absent one speaks only a little against it.
ABSENT_DISCRIMINATOR: Final = -0.7
# Even a complete profile can lack a discriminator that the build has.
EXTRA_DISCRIMINATOR: Final = -0.3
# The discriminators of one line come and go together, so further ones add nothing.
MOST_DISCRIMINATORS: Final = 3
# The same callee is the best evidence. It scores more still, the fewer lines call it.
SAME_CALLEE: Final = 2.0
# An indirect call, or a call of a new function, may be the profile's call.
POSSIBLE_CALLEE: Final = 1.5
# A call instruction rarely disappears.
ABSENT_CALL: Final = -2.0
# An inlined call can be optimised to nothing.
ABSENT_INLINEE: Final = -1.0
# The only call of the line's callee stands on another line.
CALLED_ELSEWHERE: Final = -1.5
# A complete profile would have listed what is inlined on the line.
EXTRA_INLINEE: Final = -0.7
# A call can move by itself, so no single line settles where its neighbours are.
MOST_EVIDENCE_OF_ONE_LINE: Final = 3.5

# Each change of the shift stands for an edit, and edits are few.
EDIT: Final = -2.5
# An edit is less likely at any one place of a long function.
EDIT_PER_LOG_LINES: Final = -0.7
# Small edits are commoner than large ones.
EDIT_PER_LOG_DISTANCE: Final = -0.6
# Lines that move up over other profiled lines mean that those were deleted, which is rarer still.
EDIT_PER_OVERLAP: Final = -1.5
# A long deletion is no rarer than one of this many lines.
LONGEST_OVERLAP: Final = 4
# Lines that a deletion covers lose their score for having code, except this many, which its cost covers.
COVERED_FOR_FREE: Final = 2
# Most edits add or remove no more lines than this, so these shifts are tried without a callee to point there.
SMALL_SHIFT: Final = 12

# Believing an alignment.

# Two builds of one source never reach this gain on several lines.
CERTAIN_GAIN: Final = 7.0
# The gain that an alignment needs is the log of the odds against an edit, less this allowance.
PRIOR_ALLOWANCE: Final = 2.0
# With fewer certain edits than this in the whole build, one line without code proves nothing.
EDITS_OF_A_BUSY_BUILD: Final = 3
# Another alignment that comes this close to the best, and beats no move at all, puts its lines in doubt.
# It is less than one line without code costs, so the line above an ordinary edit stays matched.
RIVAL_MARGIN: Final = 2.0
# Included lines that lie no further apart than this are one run.
GAP_IN_A_RUN: Final = 2
# A function that no shift explains was rewritten if this share of its lines and samples has no code.
REWRITTEN_SHARE: Final = 2 / 3
# So many lines in a row outside a function come from `#include` or `#line`. Inherited lines are scattered.
FEWEST_INCLUDED_LINES: Final = 3
# So many lines can lie between the last statement of a function and its end.
CLOSING_BRACES: Final = 3
# The optimiser seldom removes a line with this share of its function's samples and adds one beside it.
HEAVY_SHARE: Final = 0.2
# A function with fewer samples is optimised for size, which changes more of its lines.
FEWEST_HEAVY_SAMPLES: Final = 10
# In a longer function the alignment has enough to go by, so no shift is guessed from its hot lines.
LONGEST_SHORT_FUNCTION: Final = 100

# So many bare lines must fit a new callee before they are taken to have moved there.
FEWEST_LINES_OF_A_HELPER: Final = 4

# Following single calls.

# A call this close to an absent one is that one, whatever else may explain the absence.
NEARBY_CALL: Final = 3
# A small inlined call is never taken to have moved further, since another call is the likelier answer.
FARTHEST_SMALL_CALL: Final = 100
# A statement that moves pushes up to this many lines along. The alignment sees a longer run move by itself.
LONGEST_PASSED_RUN: Final = 12
# An inlined copy with no more lines than this can be optimised to nothing, or merged with its like.
SMALL_COPY_LINES: Final = 3
# The offsets of such a copy beyond this one were inherited from its neighbours.
SMALL_COPY_LENGTH: Final = 24

# Following a function and its lines through the source's changes.

# A few samples stray onto comments and blank lines. More than this share shows that the source is another.
MISFIT_SHARE: Final = 0.25
# A line that keeps this share of its tokens in the same place was edited, and not replaced.
EDITED_SHARE: Final = 0.6
# Fewer of the tokens that a lock keeps of a line, such as `if ( ) ;`, are alike in too many lines.
FEWEST_TOKENS_OF_A_MASK: Final = 4
# A line in another place must be more alike, because its position is no evidence.
MOVED_SHARE: Final = 0.8
# A function with this share of another's lines is taken for the same one, whatever it is called.
SAME_TEXT: Final = 0.5
# A function in another changed file needs fewer of them if it has the same name.
SAME_TEXT_WITH_ITS_NAME: Final = 0.25
# Overloads can have the same lines, so an equal first line adds this much to a candidate's share.
SAME_FIRST_LINE: Final = 0.3
# At least this many lines of a function are read, so that there are enough to compare.
FEWEST_LINES_READ: Final = 64

# Weighing the source's changes against the build.

# The build proves the changes wrong if it fits this much better without them...
PROOF_GAIN: Final = 2 * CERTAIN_GAIN
# ...on at least this many lines, since a compiler can move one or two by itself.
FEWEST_LINES_OF_A_PROOF: Final = 3
# With more of the samples in functions that prove the changes wrong, they are wrong elsewhere too.
MAX_PERCENT_CONTRADICTED: Final = 20
# So many of the hottest functions are read even in unchanged files, to see that the source is the right one.
HOTTEST_READ: Final = 100

# Finding the start of a function whose debug information has only its lines.

# A function's name stands at most this far above its first line of code.
MAX_START_ERROR: Final = 64
# The brackets of a lambda stand at most this far above its first line of code.
LAMBDA_HEAD_LINES: Final = 2

# Finding renames. A similarity runs from 0 to 1.

# This is enough where a caller, the name or the place in the file points to the successor.
SIMILAR: Final = 0.5
# This is needed where little but the code points to the successor.
ALIKE: Final = 0.8
# A profile may leave out cold lines, so what only the build has counts little against a successor.
WEIGHT_OF_EXTRA_CODE: Final = 0.25
# A new signature often takes a few lines more or fewer.
LARGEST_SHIFT_OF_A_RENAME: Final = 5
# A successor that fits without a shift is preferred.
WEIGHT_OF_A_SHIFT: Final = 0.9
# An edit that came with a rename is looked for at so many of the first lines that have no code.
EDIT_PLACES: Final = 3
# A caller that shares no callee with the profile's is the same function if this share of its keys fits.
SHARE_IN_PLACE: Final = 0.9
# A checksum of probes weighs as one feature for every two edges that it covers, up to this many.
LARGEST_CHECKSUM_WEIGHT: Final = 12
# A new hash on this share of the profiled functions is no accident of inlining.
BULK_SHARE: Final = 0.1
# One hint at a successor can be chance, such as its name, or its distance to one neighbour in the file.
ENOUGH_HINTS: Final = 2
# A lambda or closure must be this similar to the one that has another number now...
SIMILAR_WHEN_RENUMBERED: Final = 0.6
# ...and each place where the numbering changes must make them this much more similar together.
GAIN_OF_A_RENUMBERING: Final = 0.25
# Few changes add or remove more lambdas or closures than this in one function.
LARGEST_RENUMBERING: Final = 4

# Short functions resemble each other by chance. A function's distinctiveness counts 1 for each line, and
# this much for each callee and each discriminator, which far fewer functions share.
RARE_FEATURE: Final = 3
# It needs this much to be told from the other calls that are inlined on its line.
DISTINCT_ON_ITS_LINE: Final = 2
# It needs this much to be shifted at all, since some shift makes one or two bare lines fit any function.
DISTINCT_AFTER_SHIFT: Final = 3
# It needs this much where its base name or a caller points to the successor.
DISTINCT_WITH_A_HINT: Final = 6
# It needs this much where nothing else does.
DISTINCT_ALONE: Final = 14

# Naming the cause of a loss.

# Two optimised builds of one source differ by up to this percentage of the samples.
NORMAL_NO_CODE_PERCENT: Final = 2.5
# With this share of the judged samples lost, and most functions not there, it is another program.
WRONG_PROGRAM_SHARE: Final = 0.8
# Absolute lines are a habit of the whole profile, so they must explain this share of its samples.
ABSOLUTE_LINES_SHARE: Final = 0.8
# With less than this share matched by the host's code, the profile may be a device's.
HOST_PROFILE_SHARE: Final = 0.5

# Limits on work. They keep the cost linear, and ordinary programs stay far below them.

# An alignment tries this many shifts, those with the most votes.
MAX_SHIFTS: Final = 40
# A callee that stands on more lines than this votes for no shift.
MAX_LINES_OF_ONE_CALLEE: Final = 16
# An alignment looks back this many lines for those that a deletion covers.
MAX_COVERED_LINES: Final = 64
# Each piece of evidence puts forward this many successors for one missing function.
MAX_CANDIDATES: Final = 8
# So many new functions of one base name, or callers of one callee, are looked at.
MAX_NAMESAKES: Final = 64
# With more new functions than this, lines alone single out none, so only shared callees are followed.
MAX_SHAPES: Final = 1000
# So many renamed namespaces and classes are followed, the commonest first.
MAX_SCOPE_CHANGES: Final = 8
# A series of lambdas or closures that is longer than this is not renumbered.
MAX_SERIES: Final = 1000
# With more inlined local functions of one plain name, GCC's debug information cannot tell which is meant.
MAX_LOCAL_NAMESAKES: Final = 8
# Where several targets have a function, this many of the hottest bodies are decoded again...
MAX_RIVAL_BODIES: Final = 1000
# ...and no more than this many for one function.
MAX_RIVAL_VERSIONS: Final = 16
# So many calls are followed from a line, in search of what it used to call.
MAX_ROUTES: Final = 400
# Of a long chain of edits, the first ones and the nearest are enough to say who began it.
MOST_STEPS: Final = 16
# Comparing tokens costs up to the cube of their number, so longer passages are not compared.
MAX_TOKENS: Final = 500
# Comparing each leftover line with each other is quadratic, so it is skipped beyond this many pairs.
MAX_LINE_COMPARISONS: Final = 2500
# Only the nearest candidates for a function are read, so that a name with many overloads stays cheap.
MAX_TEXT_CANDIDATES: Final = 16

# With fewer records at offset 0, a profile of one-line functions is as likely as lost line numbers.
FEWEST_RECORDS_AT_ZERO: Final = 5

# Telling whether a source is the build's, where the debug information has no checksum.

# A lock is made once, so it can afford to read this many functions for lines that are not their own.
HOTTEST_LOCKED: Final = 5000
# An instruction without a line takes its neighbour's, which can put a little code on comments.
MAX_SHARE_ON_COMMENTS: Final = 0.1
# The source is another if functions with more than this share of the samples do not fit it.
MAX_SHARE_OUT_OF_PLACE: Final = 0.02
