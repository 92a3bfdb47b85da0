import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from support import need

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

MARKS_BY_FIXTURE = {"data": "public_data", "browser": "browser"}


@pytest.hookimpl(tryfirst=True)  # Before -m chooses among the tests.
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKS_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKS_BY_FIXTURE[fixture])


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of the cost of a page."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)


@pytest.fixture(scope="session")
def data():
    """The folder of public data and of the R packages' results."""
    folder = os.environ.get("COOLERDIFF_TEST_DATA", "")
    need(folder and Path(folder).is_dir(), "the public data named by COOLERDIFF_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    need(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
