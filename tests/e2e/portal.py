"""`stoker web`, started for a user, and what tests ask of it with and without a browser."""

import html
import http.client
import json
import re
import signal
import subprocess
import urllib.parse
from pathlib import Path

from browser import Browser
from harness import PATIENCE_S, until

HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>\"'&\\\x1b[31m"
AS_SHOWN = HOSTILE.replace("\x1b", "\\x1b")


def text_of(page):
    words = re.sub(r"<[^>]*>", " ", page.partition("<main")[2].partition(">")[2].partition("</main>")[0])
    return " ".join(html.unescape(words).split())


class Portal:
    def __init__(self, user, arguments="--port=0", command=None, **options):
        self.process = user.start(command or f"stoker web --json {arguments}", **options)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.url, self.port, self.token = json.loads(line).values()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        self.said = self.process.communicate(timeout=PATIENCE_S)[1]
        assert self.process.returncode == 0, self.said

    def target(self, path, **query):
        return f"{path}?{urllib.parse.urlencode({'token': self.token} | query)}"

    def address(self, path, **query):
        return f"http://127.0.0.1:{self.port}{self.target(path, **query)}"

    def raw(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        connection.request(method, target, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response

    def ask(self, path, method="GET", **query):
        return self.raw(self.target(path, **query), method)

    def expect(self, path, pattern, **query):
        """Waits until the page's words match."""
        try:
            return until(lambda: re.search(pattern, text_of(self.ask(path, **query).text)))
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in {text_of(self.ask(path, **query).text)}") from None

    def metrics(self, awaited="stoker_up 1"):
        """Its samples by name and labels, once promtool has accepted them."""

        def scrape():
            return self.raw("/metrics", Authorization=f"Bearer {self.token}").text

        text = until(lambda: awaited in (text := scrape()) and text, awaited)
        verdict = subprocess.run([promtool(), "check", "metrics"], input=text, capture_output=True, text=True)
        assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, ""), text
        samples = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
        return {name: float(value) for name, _, value in samples}


def promtool():
    script = Path(__file__).resolve().parents[1] / "promtool"
    return subprocess.run([script], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Tab(Browser):
    def text(self, selector="main"):
        return " ".join((self.value(f"document.querySelector({json.dumps(selector)})?.innerText") or "").split())

    def expect(self, pattern, selector="main"):
        try:
            return until(lambda: re.search(pattern, self.text(selector)))
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in {self.text(selector)}") from None

    def count(self, selector):
        return self.value(f"document.querySelectorAll({json.dumps(selector)}).length")

    def follow(self, selector):
        loads = len(self.seen("Page.loadEventFired"))
        self.click(selector)
        while len(self.seen("Page.loadEventFired")) == loads:
            self._receive()

    def steer(self, label):
        selector = f"button[aria-label='{label}']"
        until(lambda: self.count(selector), f"{selector} in {self.text()}")
        self.click(selector)
        if label.startswith("Cancel"):
            until(lambda: self.count("dialog[open]"), "the question")
            self.click("dialog .danger")

    def key(self, name):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r"), "Escape": (27, "")}.get(name, (0, name))
        self.call("Input.dispatchKeyEvent", type="keyDown", key=name, windowsVirtualKeyCode=code, text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=name, windowsVirtualKeyCode=code)
