"""Firefox, driven through WebDriver BiDi. Playwright works only with its own build of it."""

import asyncio
import base64
import json
from contextlib import asynccontextmanager
from itertools import count

from tornado.websocket import websocket_connect

from tests.config.programs import eventually, program, running

# With no names resolved, nothing that Firefox does in the background can leave the machine.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
}


class Tab:
    def __init__(self, connection):
        self.errors, self._connection, self._ids, self._context = [], connection, count(), None

    async def start(self):
        await self._send("session.new", capabilities={})
        await self._send("session.subscribe", events=["log.entryAdded"])
        self._context = (await self._send("browsingContext.create", type="tab"))["context"]

    async def goto(self, url):
        await self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    async def evaluate(self, expression):
        """Its value, which must be a number, a string or a boolean."""
        target = {"context": self._context}
        answer = await self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    async def until(self, expression):
        async with asyncio.timeout(30):
            while not await self.evaluate(f"Boolean({expression})"):
                await asyncio.sleep(0.05)

    async def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keyboard", "actions": strokes}]
        await self._send("input.performActions", context=self._context, actions=actions)

    async def pdf(self):
        printed = await self._send("browsingContext.print", context=self._context, page={"width": 21, "height": 29.7})
        return base64.b64decode(printed["data"])

    async def _send(self, method, **params):
        await self._connection.write_message(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        async with asyncio.timeout(60):
            while (message := json.loads(await self._connection.read_message()))["type"] == "event":
                if message["params"]["level"] == "error":
                    self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@asynccontextmanager
async def firefox_tab(folder):
    """Fails on any script error."""
    (profile := folder / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    options = ("--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0")
    with running(program("firefox-esr", "firefox"), *options, log=folder / "firefox.log"):
        server = json.loads(eventually((profile / "WebDriverBiDiServer.json").read_text, "Firefox to listen"))
        connection = await websocket_connect(f"ws://127.0.0.1:{server['ws_port']}/session")
        try:
            tab = Tab(connection)
            await tab.start()
            yield tab
            assert not tab.errors
        finally:
            connection.close()
