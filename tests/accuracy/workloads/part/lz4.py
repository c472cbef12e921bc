import argparse
import pathlib

import _frame

text = pathlib.Path(argparse.__file__).read_bytes()
for _ in range(50):
    assert _frame.decompress(_frame.compress(text, content_checksum=True)) == text
