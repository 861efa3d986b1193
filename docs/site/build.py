"""Build the manual with Sphinx: `python docs/site/build.py FOLDER`.

The pages are written to be read in the repository too. So they are copied, with the files that they
link to, and only the copy gets Sphinx's navigation and the pages of the API.
"""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.cmd.build import main as sphinx_build

ROOT = Path(__file__).parents[2]

PACKAGES = (
    "reasoner",
    "reasoner.analysis",
    "reasoner.argumentation",
    "reasoner.gym",
    "reasoner.rulebook",
    "learners",
    "learners.aria",
    "learners.emergence",
    "learners.sweep",
    "envs",
    "norms_dsl",
)

_ROW = re.compile(r"^\| (.+?) \| (\[.+) \|$", re.MULTILINE)
_LINK = re.compile(r"\[([^]]+)\]\(([^)#]+)[^)]*\)")
# A file's name may stand above its block too, for readers to whom the title does not show.
_TITLED_BLOCK = re.compile(r'^(?:`[\w./]+`\n\n)?```(\w+) title="(.+?)"$', re.MULTILINE)


def build(root: Path, folder: Path) -> int:
    """Write the site of the project at `root`. Returns Sphinx's exit status."""
    with TemporaryDirectory() as scratch:
        source = Path(scratch)
        for page in [*root.glob("*.md"), *root.glob("docs/*.md"), root / "examples/README.md"]:
            _copy_page(page, root, source)
        readme = (source / "README.md").rename(source / "index.md")
        text = readme.read_text("utf-8")
        readme.write_text(text + _navigation(text), "utf-8")
        for package in PACKAGES:
            _write(source / "api" / f"{package}.rst", _api_page(package))
        options = ["--quiet", "--fail-on-warning", "--conf-dir", str(Path(__file__).parent)]
        caches = ["--doctree-dir", str(source / ".doctrees")]
        return sphinx_build([*options, *caches, str(source), str(folder)])


def _copy_page(page: Path, root: Path, source: Path) -> None:
    text = page.read_text("utf-8")
    for _, target in _LINK.findall(text):
        linked = (page.parent / target).resolve()
        if linked.is_file() and linked.suffix != ".md":
            copy = source / linked.relative_to(root.resolve())
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(linked, copy)
    text = _TITLED_BLOCK.sub(r"```{code-block} \1\n:caption: `\2`\n", text)
    _write(source / page.relative_to(root), text.replace("](../README.md", "](../index.md"))


def _navigation(readme: str) -> str:
    """A group of pages for each row of the README's table of documentation, and one for the API."""
    table = readme.partition("\n## Documentation\n")[2].partition("\n## ")[0]
    groups = {
        task: [f"{title[0].upper()}{title[1:]} <{page}>" for title, page in _LINK.findall(links)]
        for task, links in _ROW.findall(table)
    }
    groups["API reference"] = [f"api/{package}.rst" for package in PACKAGES]
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```\n"])
        for caption, pages in groups.items()
    )


def _api_page(package: str) -> str:
    lines = [package, "=" * len(package), "", f".. automodule:: {package}", "   :members:"]
    if package == "norms_dsl":  # they are on the page of `reasoner`, where users import them
        lines.append("   :exclude-members: NormError, ProgramError")
    if package == "learners":  # it is on the page of `learners.aria`
        lines.append("   :exclude-members: AriaClassifier")
    return "\n".join([*lines, ""])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


if __name__ == "__main__":
    if status := build(ROOT, Path(sys.argv[1])):
        raise SystemExit(status)
    print(f"Open {Path(sys.argv[1], 'index.html')}")
