from bitarray import bitarray

for _ in range(20):
    sieve = bitarray(300_000)
    sieve.setall(1)
    for i in range(2, 548):
        if sieve[i]:
            sieve[i * i :: i] = 0
    assert sieve.count(1, 2) == 25_997
