from pathlib import Path

import pytest

from mixrformer.data.cache import Cache
from mixrformer.data.ingest.describing import forget_other_files
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.inventory import Inventory
from mixrformer.data.pairing.examining import Examiner
from mixrformer.data.pairing.pairs import pair
from mixrformer.params import Params


class Dives:
    """`data/`, and the data stages run on it as often as a test likes."""

    def __init__(self, cache):
        self.cache, self.history, self.params = cache, [], Params()

    def ingest(self):
        inventory = Inventory.take(Path("data"))
        pictures = ingest(inventory, self.cache, 1)
        forget_other_files(inventory, pictures, self.cache)
        return {picture.path: picture for picture in pictures}

    def pair(self):
        """With each pair's problem or split."""
        return {row.raw or row.reference: row for row in self.validate().rows}

    def matches(self):
        return {r.raw: r.reference for r in self.pair().values() if r.split}

    def pairs(self):
        """The `pair` stage's rows that have a reference."""
        return [row for row in self._paired() if row.reference]

    def _paired(self):
        self.pictures = list(self.ingest().values())
        return pair(self.pictures, Path("data"), self.cache, self.params.pair.min_match)

    def validate(self):
        from mixrformer.data.validation.validate import validate

        rows = self._paired()
        result = validate(self.pictures, rows, self.history, self.params)
        self.history = result.placements
        return result

    def report(self, result):
        from mixrformer.data.validation.report import data_report

        return data_report(self.pictures, result, [], Examiner(Path("data"), self.cache))


@pytest.fixture
def dives(tmp_path):
    Path("data").mkdir()
    with Cache(tmp_path / "cache") as cache:
        yield Dives(cache)
