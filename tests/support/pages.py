"""Reads HTML as a browser does, and renders it in Chromium."""

import html.parser
import os
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

_OFFLINE = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Page(html.parser.HTMLParser):
    """The elements with their attributes, all the text, and the cells of each table row."""

    def __init__(self, markup):
        super().__init__()
        self.elements, self.text, self.rows, self._in_cell = [], "", [], False
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def all(self, name):
        return [attributes for tag, attributes in self.elements if tag == name]

    def assert_inert(self):
        """Nothing runs, is fetched or turns the text around."""
        assert not self.all("script")
        values = [value for _, attributes in self.elements for value in attributes.values()]
        assert "".join([self.text, *values]).replace("\n", "").isprintable()
        for _, attributes in self.elements:
            assert not any(name.startswith("on") for name in attributes)
            assert attributes.get("src", "data:").startswith("data:")
            assert attributes.get("href", "#").startswith("#")


def render(path, screenshot, size=(1200, 900)):
    """The page's DOM once it has loaded. Its picture goes to `screenshot`."""
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={screenshot.with_name('profile')}"
    picture = [f"--screenshot={screenshot}", f"--window-size={size[0]},{size[1]}"]
    command = [CHROMIUM, *_OFFLINE, *as_root, profile, *picture, "--dump-dom", path.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
