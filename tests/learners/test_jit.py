"""Which edits renew a kernel's cache, in a small package that has a copy of `learners.jit`."""

import importlib
import sys
from pathlib import Path

import pytest

from learners import jit

KERNEL = "from toy.jit import compiled\n{}\n@compiled\ndef {}(x):\n    return {}\n"
FILES = {
    "jit.py": Path(jit.__file__).read_text("utf-8"),
    "constants.py": "STEP = 1\n",
    "records.py": "from collections import namedtuple\nPoint = namedtuple('Point', 'x y')\n",
    "base.py": KERNEL.format("from toy.constants import STEP", "add", "x + STEP"),
    "shared.py": KERNEL.format("from toy.base import add", "twice", "add(add(x))"),
    "first/loop.py": KERNEL.format("from toy.shared import twice", "run", "twice(x)"),
    "first/parts/notes.py": "",
    "second/loop.py": KERNEL.format("from toy.records import Point", "run", "Point(x, 0).x"),
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    for name, text in FILES.items():
        path = tmp_path / "toy" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "toy"
    forget_toy()


def forget_toy():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]


def fresh_kernels():
    forget_toy()
    return {name: importlib.import_module(f"toy.{name}.loop").run for name in ("first", "second")}


@pytest.mark.parametrize(
    ("file", "addition", "renewed"),
    [
        ("first/loop.py", "# edited", {"first"}),
        ("first/parts/notes.py", "# edited", {"first"}),
        ("second/loop.py", "# edited", {"second"}),
        ("shared.py", "# edited", {"first"}),
        ("base.py", "# edited", {"first"}),
        ("constants.py", "STEP = 2", {"first"}),
        ("constants.py", "UNUSED = 2", set()),
        ("records.py", "Point = namedtuple('Point', 'y x')", {"second"}),
        ("jit.py", "# edited", {"first", "second"}),
    ],
)
def test_an_edit_renews_only_the_kernels_that_depend_on_it(toy, file, addition, renewed):
    before = fresh_kernels()
    (toy / file).write_text(f"{FILES[file]}{addition}\n", "utf-8")
    after = fresh_kernels()
    changed = {name for name in before if before[name].__qualname__ != after[name].__qualname__}
    assert changed == renewed


def test_the_cache_is_used_until_a_constant_of_a_called_kernel_changes(toy):
    assert fresh_kernels()["first"](0) == 2
    (toy / "second/loop.py").write_text(FILES["second/loop.py"] + "# edited\n", "utf-8")
    cached = fresh_kernels()["first"]
    assert (cached(0), cached.stats.cache_hits.total()) == (2, 1)
    (toy / "constants.py").write_text("STEP = 5\n", "utf-8")
    assert fresh_kernels()["first"](0) == 10
