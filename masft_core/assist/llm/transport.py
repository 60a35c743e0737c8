"""The HTTP client under the official one, which decides what to retry by status and times only each single read."""

import threading
from concurrent.futures import Future
from typing import Any

import httpx2
import openai

from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.rejections import read_rejection


class Transport(openai.DefaultHttpxClient):
    def __init__(self, endpoint: Endpoint) -> None:
        # The notice names one destination, so neither a redirect nor a proxy may move local text elsewhere.
        super().__init__(follow_redirects=False, trust_env=not endpoint.is_local)
        self._seconds = endpoint.timeout

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """The whole reply within the time-out, however it trickles, under the status that its body means."""
        reply: Future[httpx2.Response] = Future()
        options["stream"] = False
        threading.Thread(target=self._fetch, args=(request, options, reply), daemon=True).start()
        try:
            response = reply.result(self._seconds)
        except TimeoutError:
            raise httpx2.ReadTimeout("The reply took too long.", request=request) from None
        if rejection := read_rejection(response.status_code, response.text):
            response.status_code = 429 if rejection.cause == "rate" else rejection.status
            if rejection.wait_seconds:
                response.headers.setdefault("retry-after", rejection.wait_seconds)
            if rejection.cause not in ("rate", "other"):
                response.headers["x-should-retry"] = "false"
        return response

    def _fetch(self, request: httpx2.Request, options: dict[str, Any], reply: Future[httpx2.Response]) -> None:
        try:
            reply.set_result(super().send(request, **options))
        except Exception as error:  # Raised again in the thread that waits.
            reply.set_exception(error)
