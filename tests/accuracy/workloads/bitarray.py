import argparse
import pathlib

from bitarray import bitarray, decodetree

text = pathlib.Path(argparse.__file__).read_bytes()[:30_000]

sieve = bitarray(300_000)
sieve.setall(1)
for i in range(2, 548):
    if sieve[i]:
        sieve[i * i :: i] = 0
assert sieve.count(1, 2) == 25_997

by_frequency = sorted(set(text), key=text.count, reverse=True)
code = {byte: bitarray("1" * (rank // 8) + f"0{rank % 8:03b}") for rank, byte in enumerate(by_frequency)}
for endian in ["big", "little"]:
    bits = bitarray(endian=endian)
    bits.encode(code, text)
    assert bytes(bits.decode(decodetree(code))) == text
    assert list(bits.search(code[ord("q")]))
    assert bitarray(bits.to01()) == bits
    for shift in range(1, 20):
        mixed = (bits << shift) ^ ~bits
        mixed.insert(shift, 1)
        del mixed[shift : 2000 * shift : 7]
        bits[shift : shift + 5000] = mixed[3:5003]
    bits.reverse()
    assert sum(bits[::3]) == bits[::3].count()
