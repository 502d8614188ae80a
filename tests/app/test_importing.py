import shutil
from pathlib import Path

import pytest

from mixrformer.data import importing
from mixrformer.errors import UserError
from tests.making import make_dive
from tests.workspaces import contents


@pytest.fixture
def card(tmp_path):
    return make_dive(tmp_path / "card", range(3), raw="DCIM/100GOPRO", reference=None)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data/Wreck").mkdir(parents=True)
    return tmp_path / "data"


def test_a_card_is_copied_whole_and_never_linked(card, data):
    for folder in (card, card / "DCIM/100GOPRO"):
        with pytest.raises(UserError, match="card"):
            importing.link_dive(data, "reef", folder)
    assert importing.copy_dive(data, "reef", card) == 3
    assert contents(data / "reef/raw") == contents(card)
    original, copy = (next(top.rglob("0.png")).stat().st_mtime_ns for top in (card, data))
    assert original == copy


def test_a_copy_that_differs_makes_no_dive_and_the_next_try_mends_it(card, data, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "copyfile", lambda _file, copy: copy.write_bytes(b"garbled"))
        with pytest.raises(UserError, match="differs"):
            importing.copy_dive(data, "reef", card)
    assert not contents(data)
    next(card.rglob("0.png")).unlink()
    importing.copy_dive(data, "reef", card)
    assert contents(data / "reef/raw") == contents(card)


@pytest.mark.parametrize("name", ["", ".", "../up", "a/b", "Raw", "wreck", "a:b", "é" * 200])
def test_a_name_that_would_mislead_or_clash_is_refused(card, data, name):
    with pytest.raises(UserError, match="name"):
        importing.copy_dive(data, name, card)


def test_a_folder_that_holds_the_workspace_is_refused(card, data):
    with pytest.raises(UserError, match="holds this workspace"):
        importing.copy_dive(data, "reef", data.parent)


def test_an_export_replaces_another_only_on_request_and_that_one_is_kept(card, data):
    first, second, _ = sorted(card.rglob("*.png"))
    place, earlier = importing.export_place(data, "Wreck", "a.png"), first.read_bytes()
    importing.add_export(Path(shutil.copy(first, "a.png")), place, replace=False)
    importing.add_export(first, place, replace=False)
    with pytest.raises(importing.Exists):
        importing.add_export(second, place, replace=False)
    importing.add_export(second, place, replace=True)
    assert place.read_bytes() != earlier == next(data.rglob(".replaced/*/a.png")).read_bytes()
