"""The manual against the product."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from mixrformer.cli.main import app
from mixrformer.params import Params
from mixrformer.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_every_command_shown_is_accepted():
    text = "\n".join(page.read_text() for page in PAGES)
    shown = re.findall(r"(?:^|`)mixrformer ([a-z][^`#&\n]*)", text, re.MULTILINE)
    commands = typer.main.get_command(app).commands
    parsed = set()
    for name, *arguments in map(shlex.split, shown):
        if arguments and not commands[name].hidden:
            commands[name].make_context(name, arguments)
        parsed.add(name)
    assert parsed >= {name for name, command in commands.items() if not command.hidden}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_parameters_and_settings_listed_are_those_that_exist():
    page = (ROOT / "docs/parameters.md").read_text()
    sections = Params().model_dump(by_alias=True)
    names = {f"{section}.{name}" for section, values in sections.items() for name in values}
    assert set(re.findall(rf"`((?:{'|'.join(sections)})\.\w+)`", page)) == names
    settings = {name.upper() for name in Settings.model_fields}
    assert set(re.findall(r"`MIXRFORMER_(\w+)`", page)) == settings
