from pathlib import Path

import pytest

from tests.making import command


@pytest.fixture
def enhance(model_file):
    return lambda *arguments: command("enhance", "-o", "out", "--model", model_file, *arguments)


@pytest.fixture
def enhanced(enhance):
    """Gives the result's path. What the command said is then in `enhanced.said`."""

    def run(path, *options):
        before = Path(path).read_bytes()
        result = enhance(path, *options)
        assert result.status == 0, result.text
        assert Path(path).read_bytes() == before
        run.said = result.text
        return min(Path("out").glob(f"{Path(path).name}*"))

    return run
