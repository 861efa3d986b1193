"""What the tests of pages, and the explorer's benchmark, share."""

import subprocess
import sys
from contextlib import contextmanager

MARKUP = "</pre></script><img src=x onerror=alert(1)><b id=stray>&amp;"


@contextmanager
def explorer(*arguments, **options):
    """Runs `norm play`, and gives the address that it prints."""
    command = [sys.executable, "-m", "norms_cli", "play", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def fits_a_phone(page):
    page.set_viewport_size({"width": 400, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= 400
