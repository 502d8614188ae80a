from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mixrformer.data.manifests import Pair, read_manifest


def test_an_earlier_releases_manifest_opens_with_other_columns():
    row = {"dive": "d", "raw": "a", "reference": "b", "framing": "the same"}
    pq.write_table(pa.Table.from_pylist([row]), "old.parquet")
    assert read_manifest(Path("old.parquet"), Pair) == [Pair("d", "a", "b")]
