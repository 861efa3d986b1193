import shutil
import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.pages import fits_a_phone
from tests.conftest import ROOT


def build(root, folder):
    command = [sys.executable, root / "docs/site/build.py", folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_manual_works_from_its_files_and_its_search_finds_a_phrase(page, tmp_path):
    result = build(ROOT, tmp_path)
    assert result.returncode == 0, result.stderr
    page.goto((tmp_path / "index.html").as_uri())
    assert all(page.locator("article img").evaluate_all("all => all.map(x => x.naturalWidth)"))
    page.get_by_placeholder("Search").fill("paused while")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='docs/calendar.html']").first.click()
    expect(page.locator("article")).to_contain_text("paused while")
    page.locator(".sidebar-tree").get_by_role("link", name="learners", exact=True).click()
    expect(page.locator("article")).to_contain_text("Train all the agents together")
    for name in ("index", "docs/benchmarks", "docs/commands", "api/reasoner"):
        page.goto((tmp_path / f"{name}.html").as_uri())
        assert fits_a_phone(page), name


def test_a_broken_link_fails_the_build(tmp_path):
    shutil.copytree(ROOT / "docs/site", site := tmp_path / "docs/site")
    script = (site / "build.py").read_text("utf-8")
    (site / "build.py").write_text(script.replace("for package in PACKAGES", "for package in ()"))
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/README.md").write_text("# Examples\n\n[a](gone.norm) [b](#nowhere)")
    table = "| To | Read |\n|---|---|\n| Start | [examples](examples/README.md) |"
    (tmp_path / "README.md").write_text(f"# Home\n\n## Documentation\n\n{table}\n")
    result = build(tmp_path, tmp_path / "out")
    assert result.returncode == 1
    assert "gone.norm" in result.stderr
    assert "nowhere" in result.stderr
