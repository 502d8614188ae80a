"""Seeded mutations of generated files."""

from functools import cache

from mixrformer.enhancing.engine import Engine
from mixrformer.training.recipes import RECIPES
from tests.making import random_model

NUMBERS = (0, 1, 2, 7, 8, 9, 16, 255, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)


@cache
def engine():
    return Engine(random_model(RECIPES["quick"].arch), threads=1)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4, 12))):
        at = rng.randrange(len(data) + 1)
        # Lengths, counts and versions lie beside the four letters that name a box or a chunk.
        names = (i for i in range(at, len(data)) if data[i : i + 4].isalpha())
        beside = max(0, next(names, at) + rng.choice((-4, 0, 4, 8, 12, 16)))
        match rng.randrange(8):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + rng.randrange(64)]
            case 2:
                start = rng.randrange(len(data) + 1)
                data[beside : beside + 8] = data[start : start + 8]
            case 3 | 4:
                data[at : at + 1] = rng.randbytes(1)
            case _:
                order = rng.choice(("big", "little"))
                data[beside : beside + 4] = rng.choice(NUMBERS).to_bytes(4, order)
    return bytes(data)
