from bitarray import bitarray

bits = bitarray("0110100" * 30_000)
for _ in range(20):
    again = bitarray()
    again.pack(bits.unpack())
    assert bitarray(again.tolist()) == bits
    again.bytereverse()
    again.sort()
