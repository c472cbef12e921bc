"""The zstd module, wherever this version of Python has it."""

import sys

if sys.version_info >= (3, 14):
    from compression.zstd import compress, decompress
else:
    from backports.zstd import compress, decompress

__all__ = ["FRAME_MAGIC", "compress", "decompress"]

FRAME_MAGIC = b"\x28\xb5\x2f\xfd"
