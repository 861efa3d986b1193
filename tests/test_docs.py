"""Every example in the README and the docs runs, and prints what the page says."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from norms_cli.main import COMMANDS
from tests.conftest import EXAMPLES, ROOT, norm

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES if re.search("```(console|pycon|norm)", page.read_text("utf-8"))]


def output_of(command):
    program, *arguments = shlex.split(command)
    if program == "norm":
        return norm(*arguments).output
    assert program == "python"
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples(page, write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shutil.copytree(EXAMPLES, "examples")
    names = {}
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            write(title, text)
        if language == "norm" and f"$ norm check {title}" not in page.read_text("utf-8"):
            assert norm("test", title).exit_code == 0
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                assert output_of(command).rstrip() == shown.rstrip()
                if command.startswith("norm") and "--json" not in command:
                    assert max(map(len, shown.split("\n"))) <= 80
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
                assert anchor in slugs, (page.name, anchor)


@pytest.mark.parametrize("command", [*COMMANDS, "simulate thermostat", "simulate intersection"])
def test_every_option_is_documented(command):
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert f"## norm {command}\n" in reference
    for spellings in re.findall(
        r"^  (-[\w-]+(?:, -[\w-]+)*)", norm(*command.split(), "-h").stdout, re.MULTILINE
    ):
        assert "--help" in spellings or any(one in reference for one in spellings.split(", "))
