from pathlib import Path

from tests.making import save
from tests.oversized import capped, claiming, oversized
from tests.processes import shell


def test_with_a_gigabyte_each_large_file_is_named_and_the_rest_finish(model_file, picture):
    save(Path("card/sub/good.png"), picture)
    files = oversized(Path("card"))
    Path("card/sub/allowed.jpg").write_bytes(claiming(20_000))
    command = capped("mixrformer", "enhance", "card", "-o", "out", "--model", model_file)
    text = shell(Path(), *command, status=1)
    reasons = dict(line.split(": ", 2)[1:] for line in text.splitlines() if "Failed" in line)
    assert "not enough memory" in reasons.pop("card/sub/allowed.jpg")
    assert sorted(reasons) == sorted(map(str, files))
    assert all("over the limit" in reason for reason in reasons.values())
    assert [path.name for path in Path("out").rglob("*.*")] == ["good.png"]
