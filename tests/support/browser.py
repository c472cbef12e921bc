"""Opens HTML reports in the system's browsers. As a script, it takes the picture that the docs show.

python -m support.browser docs/report.png
"""

import argparse
import shutil
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright
from support.command import run
from support.fixtures import ROOT

FLAGS = [
    "--disable-lcd-text",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Starting processes and keeping old pages alive would take much of Firefox's time.
PREFERENCES = {
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.sessionhistory.max_total_viewers": 0,
}


@contextmanager
def launched(name):
    """Takes `chromium` or `firefox`. Playwright drives a stock Firefox by WebDriver BiDi."""
    program = shutil.which(name)
    assert program, f"{name} is not on the path"
    options = (
        {"args": FLAGS}
        if name == "chromium"
        else {"channel": "moz-firefox", "firefox_user_prefs": PREFERENCES}
    )
    with sync_playwright() as playwright:
        browser = getattr(playwright, name).launch(executable_path=program, **options)
        yield browser
        browser.close()


def main():
    parser = argparse.ArgumentParser(description="Take a picture of the report on a stale build.")
    parser.add_argument("picture", type=Path)
    picture = parser.parse_args().picture.resolve()
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(ROOT / "fixtures/calc"),
        launched("chromium") as browser,
    ):
        report = Path(scratch, "report.html")
        options = ["--min-coverage=80", "--source-root=edited", f"--format=html:{report}"]
        assert run(*options, "profile.txt", "bin/edited").status == 1
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        page.goto(report.as_uri())
        page.locator(".function").first.click()
        last = (
            page.locator(".function").nth(2).evaluate("row => row.getBoundingClientRect().bottom + scrollY")
        )
        page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": last})


if __name__ == "__main__":
    main()
