"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess
import tempfile

import pytest
from harness import PATIENCE_S, until

FLAGS = """--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage""".split()
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    def __init__(self):
        program = shutil.which("chromium") or pytest.skip("chromium is not installed")
        self.profile = tempfile.TemporaryDirectory(prefix="stoker-chromium-", ignore_cleanup_errors=True)
        flags = [*FLAGS, f"--user-data-dir={self.profile.name}", NO_NETWORK]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # it will not start as root otherwise
        # It reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()  # which tells it to quit
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.profile.cleanup()

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 2 * PATIENCE_S)[0], "chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "chromium has quit"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def _ask(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.calls:
            pass
        return reply

    def call(self, method, **params):
        reply = self._ask(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1200, height=900, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.value("0")  # the last page's events come before this answer
        self.events.clear()
        self.call("Page.navigate", url=path if isinstance(path, str) else path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def place(self, selector, across=0.5):
        """Scrolls to the element, and gives a point in it."""
        return self.value(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            ({{x: box.x + {across} * box.width, y: box.y + box.height / 2}})
        }}""")

    def mouse(self, action, place, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", **place, **more)

    def drag(self, start, end, count=1):
        self.mouse("Moved", start)
        self.mouse("Pressed", start, button="left", clickCount=count)
        if end != start:
            self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=count)

    def click(self, selector, times=1):
        """A live page can move between aim and press. Such a click is swallowed, and made again."""
        until(lambda: self._click_lands(selector, times), f"a click to land on {selector}")

    def _click_lands(self, selector, times):
        place = self.place(selector)
        self.value(f"""addEventListener("click", (event) => {{
            window.missed = !event.target.closest({json.dumps(selector)});
            if (window.missed) event.preventDefault(), event.stopImmediatePropagation();
        }}, {{capture: true, once: true}})""")
        for count in range(times):
            self.drag(place, place, count + 1)
        # A click that has led to another page has landed, whether or not that page can answer yet.
        reply = self._ask("Runtime.evaluate", expression="window.missed === true")
        return not reply.get("result", {}).get("result", {}).get("value")

    def swipe(self, start, end):
        for action, points in (("Start", [start]), ("Move", [end]), ("End", [])):
            self.call("Input.dispatchTouchEvent", type=f"touch{action}", touchPoints=points)

    def press(self, key):
        for action in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=action, key=key)

    def requests(self):
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def complaints(self):
        """Whatever the page has logged or thrown, and what its security policy has refused."""
        return self.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
