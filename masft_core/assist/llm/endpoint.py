"""Which model is asked, where, and within what limits."""

import ipaddress
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from masft_core.errors import MasftError

HOSTED_URL = "https://api.openai.com/v1"
KEY_VARIABLE = "OPENAI_API_KEY"
HEADERS_VARIABLE = "OPENAI_CUSTOM_HEADERS"
"""The official client adds these lines of `Name: value` to every request."""
SMALLEST_CONTEXT = 2048


def configured_url() -> str:
    """The address that the environment's key is meant for. There is no default: text goes only where it is sent."""
    return os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")


def custom_header_names() -> list[str]:
    lines = os.environ.get(HEADERS_VARIABLE, "").split("\n")
    return [line.partition(":")[0].strip() for line in lines if ":" in line]


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Holds the name of the key's variable and never the key, so it is safe to print."""

    model: str
    base_url: str
    key_variable: str = KEY_VARIABLE
    """Empty to send no key, and none of the environment's headers."""
    context_tokens: int = 32_768
    timeout: float = 120.0
    """Seconds to wait for one reply."""
    retries: int = 3
    """Further tries after a rate limit, a time-out or a server error."""
    answer_tokens: int | None = None
    """The longest answer, thoughts included. By default an eighth of the context, up to 8,192."""

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise MasftError("Name the model to ask.")
        self._check_address()
        if self.context_tokens < SMALLEST_CONTEXT:
            raise MasftError(f"The context must be at least {SMALLEST_CONTEXT} tokens.")
        if not 0 < self.answer_room < self.context_tokens:
            raise MasftError("The answer's tokens are part of the context, so they must be fewer.")
        if not 0 < self.timeout <= 86_400 or self.retries < 0:
            raise MasftError("The time-out must be above zero and at most a day, and retries cannot be negative.")
        if not (self.key().isascii() and self.key().isprintable()):
            raise MasftError(f"{self.key_variable} holds characters that no key has. Set it again.")
        if urlsplit(self.base_url).hostname == urlsplit(HOSTED_URL).hostname and not self.key():
            raise MasftError(
                f"{self.host} needs a key. Set {self.key_variable or KEY_VARIABLE} in the environment, "
                "or give the base URL of a local server, which needs none."
            )

    def _check_address(self) -> None:
        if not self.base_url:
            raise MasftError(
                "Give the base URL of the model's server, or set OPENAI_BASE_URL: such as http://localhost:11434/v1 "
                f"for Ollama on this machine, or {HOSTED_URL} for OpenAI."
            )
        try:
            parts = urlsplit(self.base_url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.base_url.isprintable() or " " in self.base_url:
            raise MasftError("The base URL must look like http://localhost:11434/v1.")
        name = parts.hostname or ""
        if name.endswith(".azure.com") and (parts.query or not parts.path or "/deployments" in parts.path):
            raise MasftError(f"For Azure, the base URL is https://{name}/openai/v1, and the model is your deployment.")
        if "@" in parts.netloc or parts.query:
            raise MasftError(f"The base URL cannot hold a password or a query. Put the key in {KEY_VARIABLE}.")

    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip() if self.key_variable else ""

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def is_local(self) -> bool:
        name = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    @property
    def is_passed_on(self) -> bool:
        """Ollama runs a model that is named so on its own servers."""
        return self.model.lower().endswith(("-cloud", ":cloud"))

    @property
    def answer_room(self) -> int:
        """The part of the context that is kept free for the reply."""
        return self.answer_tokens or min(8192, self.context_tokens // 8)

    @property
    def prompt_tokens(self) -> int:
        return self.context_tokens - self.answer_room

    def destination(self) -> str:
        """Where the text goes, for the notice that comes before sending."""
        where = "the server is on this machine" if self.is_local else "outside this machine"
        if self.is_local and self.is_passed_on:
            where = "a cloud model, so the server passes the text on to another machine"
        sent = [f"the key in {self.key_variable}"] if self.key() else []
        if self.key_variable and custom_header_names():
            sent.append(f"the headers in {HEADERS_VARIABLE}")
        key = f"with {' and '.join(sent)}" if sent else "without a key"
        return f"{self.model} at {self.base_url} ({where}, {key})"
