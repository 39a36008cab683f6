"""Serves `/` and `/api/`."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from tornado.web import HTTPError, url

from monitor.export.handlers import Guarded
from monitor.export.page.documents import Choice, Documents
from monitor.export.page.html import Html, assemble
from monitor.export.page.values import json_text
from monitor.json_types import Json


def page_routes() -> list[url]:
    # One thread: however many readers there are, they take turns, and neither scrapes nor polls wait for them.
    shared = {"documents": Documents(), "executor": ThreadPoolExecutor(1, "page")}
    return [url("/", _Page, shared), url("/api/models", _Overview, shared), url("/api/model", _Model, shared)]


@cache
def _page() -> Html:
    return assemble("aucmon", "live")


class _Computing(Guarded):
    def initialize(self, documents: Documents, executor: ThreadPoolExecutor) -> None:
        self.documents = documents
        self._executor = executor

    async def off_the_loop(self, compute: Callable[[], Any]) -> Any:
        return await asyncio.wrap_future(self._executor.submit(compute))

    async def send_json(self, compute: Callable[[], Json]) -> None:
        body = await self.off_the_loop(lambda: json_text(compute()))
        self.set_header("Content-Type", "application/json")
        self.write(body)


class _Page(_Computing):
    async def get(self) -> None:
        page = await self.off_the_loop(_page)
        self.set_header("Content-Type", "text/html; charset=utf-8")
        self.set_header("Content-Security-Policy", f"{page.policy}; frame-ancestors 'none'")
        self.write(page.text)


class _Overview(_Computing):
    async def get(self) -> None:
        await self.send_json(lambda: self.documents.overview(self.published.process, self.published.snapshots()))


class _Model(_Computing):
    async def get(self) -> None:
        name, *chosen = (self._argument(key) for key in ("name", "version", "window", "class"))
        snapshot = next((snapshot for snapshot in self.published.snapshots() if snapshot.name == name), None)
        if snapshot is None:
            raise HTTPError(404, reason="No such model: give one from /api/models as ?name=")
        documents = self.documents
        await self.send_json(
            lambda: documents.model(snapshot) | {"detail": documents.detail(snapshot, Choice(*chosen))}
        )

    def _argument(self, key: str) -> str | None:
        """As it was sent: tornado's own getter blanks control characters, which a version's name may hold."""
        values = self.request.query_arguments.get(key)
        return values[-1].decode(errors="replace") if values else None
