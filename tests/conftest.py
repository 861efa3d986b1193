import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from norms_cli.main import main
from reasoner import Judge

os.environ.pop("COLUMNS", None)  # with it, the commands would break their long lines

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
TAXI = EXAMPLES / "taxi.norm"

PARKED = {
    **{"stopped": True, "on_road": True, "is_taxi": True, "in_service": True, "area": "city"},
    **{"speed": 0, "limit": 50, "cars_nearby": 1, "parking_distance": 25, "free_spots": 12},
}


def pytest_collection_finish():
    """Spare the garbage collector from walking every imported library again and again."""
    gc.freeze()


def seeds(count):
    """The seeds of a property test: `count` of them, or many times that under `make test-long`."""
    return range(count * int(os.environ.get("NORMKIT_SEED_FACTOR", 1)))


def pigeonhole(holes):
    """A small framework with no stable extension, which takes any solver ages to show."""
    seats = {(p, h): f"s{p}_{h}" for p in range(holes + 1) for h in range(holes)}
    attacks = [(f"p{p}", f"p{p}") for p in range(holes + 1)]
    for (pigeon, hole), seat in seats.items():
        attacks += [(seat, f"p{pigeon}"), (seat, f"no{seat}"), (f"no{seat}", seat)]
        attacks += [(seat, seats[other, hole]) for other in range(holes + 1) if other != pigeon]
    return [name for attack in attacks for name in attack], attacks


@pytest.fixture
def taxi():
    return Judge.from_file(TAXI)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working directory, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


def norm(*arguments):
    """Run the command. An exception that would reach the user as a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), "", catch_exceptions=False)


def refused(*arguments):
    """Run a command that must refuse its input, and return its message."""
    result = norm(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr
