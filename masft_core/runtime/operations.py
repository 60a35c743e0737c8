"""Operations: functions that run wherever the project's databases are open."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from masft_core.codebook import Codebook
from masft_core.errors import MasftError, NotAllowedError, NotFoundError
from masft_core.store.labels import codebooks
from masft_core.store.store import Store

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

MAX_NAME_LENGTH = 80
AGENT_PREFIX = "agent:"
UNNAMED = "(no name yet)"

_FOR_LEADS: dict[Callable[..., Any], bool] = {}
_ALONE: set[Callable[..., Any]] = set()


@dataclass(frozen=True)
class Actor:
    name: str
    """Empty for the command, for notebooks, and on a local server until a name is given."""
    lead: bool = False
    sees_all: bool = False
    """Whether lists, charts and exports include other people's labels on traces not yet finished."""
    is_agent: bool = False
    """A coding agent. Unless it sees all, it sees no person's labels, whatever it has finished."""
    sees_reference: bool = True
    awaits_name: bool = False
    """Somebody at a local server's page who has not given a name yet."""

    @property
    def assignee(self) -> str:
        """The name that their samples and queues are kept under."""
        return UNNAMED if self.awaits_name else self.name


OWNER = Actor("", lead=True, sees_all=True)
"""Whoever can read the project's folder."""


def person_name(text: str) -> str:
    """A person's name as it is stored."""
    name = " ".join(text.split())
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise MasftError(f"A name can have at most {MAX_NAME_LENGTH} characters, all of them printable.")
    return name


@dataclass(frozen=True)
class Context:
    store: Store
    actor: Actor

    @property
    def codebook(self) -> Codebook:
        return codebooks.current(self.store)

    def require_lead(self) -> None:
        if not self.actor.lead:
            raise NotAllowedError("Only a study lead can do this.")


class Session(Protocol):
    """Somebody's way in to one project."""

    @property
    def folder(self) -> Path: ...

    @property
    def actor(self) -> Actor: ...

    def call(self, function: Callable[Concatenate[Context, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...


def operation(*, lead: bool = False, alone: bool = False) -> Callable[[F], F]:
    """Let a function be called through a `Session`; with `lead`, by leads only; with `alone`, while no other runs."""

    def register(function: F) -> F:
        _FOR_LEADS[function] = lead
        if alone:
            _ALONE.add(function)
        return function

    return register


def run(ctx: Context, function: Callable[..., R], args: Any, kwargs: Any) -> R:
    if _FOR_LEADS[function]:
        ctx.require_lead()
    with ctx.store.rwlock.alone() if function in _ALONE else ctx.store.rwlock.together():
        return function(ctx, *args, **kwargs)


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def find(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    if module.startswith("masft_core."):
        try:
            function = getattr(importlib.import_module(module), attribute, None)
        except ModuleNotFoundError:
            function = None
        if callable(function) and function in _FOR_LEADS:
            return function
    raise NotFoundError("The running server is another version of MASFT Workbench. Restart it and try again.")
