"""GCC's AutoFDO format, and the numbers that identify its parts."""

from typing import Final

MAGIC: Final = b"adcg"
# The default of `create_gcov`. LLVM reads no other version, and no current GCC reads this one.
LLVM_VERSION: Final = "*704"

SUMMARY_TAG: Final = 0xA8000000
NAMES_TAG: Final = 0xAA000000
FUNCTIONS_TAG: Final = 0xAC000000
MODULES_TAG: Final = 0xAE000000
WORKING_SET_TAG: Final = 0xAF000000

WORD: Final = 4
NO_FILE: Final = 0xFFFFFFFF
INDIRECT_CALL_HISTOGRAM: Final = 7
# A location is one word: the line offset, then the discriminator.
DISCRIMINATOR_BITS: Final = 16
DISCRIMINATOR_MASK: Final = 0xFFFF
