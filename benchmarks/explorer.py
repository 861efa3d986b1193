"""How soon the explorer shows a new verdict, in a real browser: `python -m benchmarks.explorer`."""

import shutil
import statistics

from playwright.sync_api import sync_playwright

from benchmarks.measure import report
from tests.browser.pages import explorer
from tests.conftest import EXAMPLES

# From the event of a changed control until the frame after the verdict's text has changed.
_CHANGE = """async ([control, text]) => {
  const verdict = () => document.querySelector("[role=status]").textContent;
  const [before, start] = [verdict(), performance.now()];
  control.value = text;
  control.dispatchEvent(new Event("input", { bubbles: true }));
  while (verdict() === before) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def main() -> None:
    """Each change is to a new height. The pauses vary, so that some meet a search for fixes."""
    with explorer(EXAMPLES / "drone.norm") as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        control, times = page.get_by_label("altitude").element_handle(), []
        for change in range(60):
            times.append(page.evaluate(_CHANGE, [control, str(130 + change)]))
            page.wait_for_timeout(250 + 10 * change if change < 10 else 10 * (change - 10))
    figures = f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms"
    report("From a changed fact to the drone's verdict", figures, "200 ms", max(times) <= 200)


if __name__ == "__main__":
    main()
