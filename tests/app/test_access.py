"""Who may reach the app, and which files it shows."""

from pathlib import Path

import pytest

from tests.making import save


def test_it_needs_the_token_its_own_host_and_its_own_origin(api, app):
    assert api.get("state").status_code == 200
    for address in ("", "api/state", "tokens/api/state", "toke/", "é/"):
        assert api.get(app.removesuffix("token/") + address).status_code == 403
    assert api.get("state", headers={"host": "rebound.example"}).status_code == 400
    marking = {"paths": ["reef/raw/0.png"], "mark": "bad"}
    other = {"origin": "http://127.0.0.1:1"}
    assert api.post("marks", json=marking, headers=other).status_code == 403
    assert not Path("marks.json").exists()
    assert "default-src 'self'" in api.get(app).headers["content-security-policy"]


def test_no_file_outside_the_dives_is_shown_or_written(api, picture):
    outside = save(Path("private.png").absolute(), picture)
    for path in ("../private.png", str(outside), "reef/../../private.png", "", "a\0"):
        for side in ("before", "after"):
            query = {"path": path, "side": side, "size": "screen"}
            assert api.get("picture", params=query).status_code == 400
    for dive, name in (("reef", "../a.png"), ("..", "a.png"), ("reef", ".a.png")):
        query = {"dive": dive, "name": name}
        assert api.put("export", params=query, content=outside.read_bytes()).status_code == 400
    assert not list(Path().rglob("*a.png"))


@pytest.mark.parametrize("text", ["", "{", '{"reef/raw/0.png": "fine"}'])
def test_damaged_marks_are_named_and_not_written_over(api, text):
    Path("marks.json").write_text(text)
    answer = api.post("marks", json={"paths": ["reef/raw/1.png"], "mark": "good"})
    assert "marks.json cannot be read" in answer.json()["detail"]
    assert Path("marks.json").read_text() == text
