from pathlib import Path

import pytest

from mixrformer.data.cache import Cache
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.pairing.pairs import pair
from mixrformer.params import Params


class Dives:
    """`data/`, and the data stages run on it as often as a test likes."""

    def __init__(self, cache):
        self.cache, self.history, self.params = cache, [], Params()

    def ingest(self):
        return {picture.path: picture for picture in ingest(Path("data"), self.cache, 1)}

    def pair(self):
        self.pictures = list(self.ingest().values())
        self.rows, self.history = pair(self.pictures, self.history, self.cache, self.params)
        return {row.raw or row.reference: row for row in self.rows}

    def matches(self):
        return {r.raw: r.reference for r in self.pair().values() if r.split}

    def validate(self):
        from mixrformer.data.validation.validate import validate

        self.pair()
        return validate(self.pictures, self.rows, self.params.validate_)


@pytest.fixture
def dives(tmp_path):
    Path("data").mkdir()
    with Cache(tmp_path / "cache") as cache:
        yield Dives(cache)
