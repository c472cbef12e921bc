import argparse
import pathlib

import _frame

# Short blocks take the compressor's other table, and runs of one byte the decompressor's slow copy.
text = pathlib.Path(argparse.__file__).read_bytes()
for start in range(0, 60_000, 300):
    for data in (text[start : start + 3000], b"ab" * 20_000):
        assert _frame.decompress(_frame.compress(data, block_linked=False, block_checksum=True)) == data
