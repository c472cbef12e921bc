import argparse
import pathlib

import _frame

text = pathlib.Path(argparse.__file__).read_bytes()
for level, repeats in [(-5, 8), (0, 12), (4, 2), (9, 1), (11, 1)]:
    for linked in [True, False] * repeats:
        data = text if level < 11 else text[:20_000]
        packed = _frame.compress(data, compression_level=level, block_linked=linked, content_checksum=True)
        assert _frame.decompress(packed) == data
