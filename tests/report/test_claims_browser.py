"""The page in a real headless browser, driven through a pipe."""

import base64
import json
import os
import re
import shutil
import subprocess

import pytest

from report.made_up import LITHIUM, Report, results

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PRINTED_WIDTH = 688  # A4 less the page's margins, in CSS pixels


class Tab:
    def __init__(self, process):
        self._process, self._sent, self._unread, self._session = process, 0, b"", {}
        self.events = []
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", flatten=True, **target)

    def ask(self, method, **params):
        self._sent += 1
        request = {"id": self._sent, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        return self.wait(lambda message: message.get("id") == self._sent)["result"]

    def wait(self, wanted):
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read1()
                assert more, "the browser has stopped"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            self.events.append(json.loads(text))
            if wanted(self.events[-1]):
                return self.events[-1]

    def value(self, script):
        return self.ask("Runtime.evaluate", expression=script, returnByValue=True)["result"]["value"]

    def show(self, width, media):
        self.ask("Emulation.setEmulatedMedia", media=media)
        self.ask(
            "Emulation.setDeviceMetricsOverride", width=width, height=768, deviceScaleFactor=1, mobile=False
        )

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    label = "<img src=x onerror=a=1>"
    made = results({"name": "<script>a=1</script>", "substances": {LITHIUM: {"name": label}}}, simulated=True)
    return Report(tmp_path_factory.mktemp("report"), made)


@pytest.fixture(scope="module")
def tab(request, tmp_path_factory):
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        pytest.skip(f"no browser on PATH: looked for {', '.join(BROWSERS)}")
    report = request.getfixturevalue("report")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--remote-debugging-pipe"]
    flags += [f"--user-data-dir={tmp_path_factory.mktemp('browser')}"]
    # The browser refuses to start its sandbox as root.
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    # It takes commands on descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2 </dev/null', "sh", browser, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            tab = Tab(process)
            for domain in ("Page", "Network", "Log"):
                tab.ask(f"{domain}.enable")
            tab.ask("Page.navigate", url=report.path.as_uri())
            tab.wait(lambda message: message.get("method") == "Page.loadEventFired")
            yield tab
        finally:
            process.terminate()


def test_it_requests_nothing_runs_nothing_and_logs_no_error(tab, report):
    assert tab.value("[document.scripts.length, typeof a]") == [0, "undefined"]
    requested = {each["request"]["url"] for each in tab.heard("Network.requestWillBeSent")}
    assert {url for url in requested if not url.startswith("data:")} == {report.path.as_uri()}
    assert tab.heard("Log.entryAdded") == []


def test_every_figure_is_drawn_and_described(tab, report):
    images = tab.value("[...document.images].map(image => [image.naturalWidth, image.alt])")
    assert len(images) == len(list(report.files.glob("*.svg")))
    assert all(width > 300 and alt for width, alt in images)


@pytest.mark.parametrize(("width", "media"), [(1366, "screen"), (1024, "screen"), (PRINTED_WIDTH, "print")])
def test_nothing_is_wider_than_a_laptop_or_a_sheet(tab, width, media):
    tab.show(width, media)
    rights = (
        "[...document.querySelectorAll('table, img, p, li')].map(each => each.getBoundingClientRect().right)"
    )
    edge = tab.value("document.querySelector('main').getBoundingClientRect().right")
    assert max(tab.value(rights)) <= edge + 1 <= width + 1


def test_the_findings_are_on_a_laptops_first_screen(tab):
    tab.show(1366, "screen")
    assert tab.value("document.querySelector('#table-1 tbody tr').getBoundingClientRect().bottom") < 768


def test_it_prints(tab):
    tab.show(PRINTED_WIDTH, "print")
    assert tab.value("getComputedStyle(document.querySelector('nav')).display") == "none"
    pdf = base64.b64decode(tab.ask("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
    assert 3 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 12
