"""The numbers of `perf.data`, by their names in Linux's `perf_event.h` and in perf's own `event.h`."""

from typing import Final

RECORD_MMAP: Final = 1
RECORD_LOST: Final = 2
RECORD_COMM: Final = 3
RECORD_FORK: Final = 7
RECORD_SAMPLE: Final = 9
RECORD_MMAP2: Final = 10
RECORD_LOST_SAMPLES: Final = 13
RECORD_HEADER_ATTR: Final = 64
RECORD_HEADER_TRACING_DATA: Final = 66
RECORD_HEADER_BUILD_ID: Final = 67
RECORD_AUXTRACE: Final = 71
RECORD_HEADER_FEATURE: Final = 80
RECORD_COMPRESSED: Final = 81
RECORD_COMPRESSED2: Final = 83

MISC_CPUMODE_MASK: Final = 7
MISC_USER: Final = 2
MISC_MMAP_DATA: Final = 1 << 13
MISC_COMM_EXEC: Final = 1 << 13
MISC_MMAP_BUILD_ID: Final = 1 << 14
MISC_BUILD_ID_SIZE: Final = 1 << 15

SAMPLE_IP: Final = 1 << 0
SAMPLE_TID: Final = 1 << 1
SAMPLE_TIME: Final = 1 << 2
SAMPLE_ADDR: Final = 1 << 3
SAMPLE_CALLCHAIN: Final = 1 << 5
SAMPLE_ID: Final = 1 << 6
SAMPLE_CPU: Final = 1 << 7
SAMPLE_PERIOD: Final = 1 << 8
SAMPLE_STREAM_ID: Final = 1 << 9
SAMPLE_BRANCH_STACK: Final = 1 << 11
SAMPLE_IDENTIFIER: Final = 1 << 16

FEATURE_BUILD_ID: Final = 2
FEATURE_ARCH: Final = 6
FEATURE_DIR_FORMAT: Final = 24

RECORD_HEADER_SIZE: Final = 8
WORD: Final = 8
