import os

import pytest

from tests.pipeline.acts import Season


@pytest.mark.long
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEQUENCES", 3))))
def test_no_sequence_of_ordinary_acts_loses_anything(workspace, tmp_path, model, seed):
    Season(seed, tmp_path, model).play(length=6)
