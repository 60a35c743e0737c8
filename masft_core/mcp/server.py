"""The tools. Each is a thin call of `Project`, whose answer is masked and paged."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, ConfigDict

from masft_core import __version__
from masft_core.api.keywords import TRACE_FILTERS, require_choice
from masft_core.dataframes import records_of
from masft_core.errors import MasftError
from masft_core.masking.options import Masking
from masft_core.mcp import paging
from masft_core.mcp.agent_project import AgentProject, LastingMasker
from masft_core.model import stable_id
from masft_core.reports.registry import OPTIONS, REPORTS
from masft_core.runtime.backup_and_check import require_project
from masft_core.runtime.operations import AGENT_PREFIX, Actor, person_name
from masft_core.tables import TABLES

if TYPE_CHECKING:
    import pandas as pd

Filters = dict[str, Any] | None
_MOST_HITS = 2_000
_FILTERS = (
    f"`filters` may have {', '.join(TRACE_FILTERS)}, each with a value or a list, "
    'as in {"outcome": "failure", "meta": {"config": "main"}}.'
)


class SubmittedFinding(BaseModel):
    model_config = ConfigDict(extra="forbid")
    mode: str
    turn: int
    quote: str
    reason: str = ""


class SubmittedCause(BaseModel):
    model_config = ConfigDict(extra="forbid")
    turn: int
    agent: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class AgentSettings:
    masking: Masking
    name: str = ""
    """By default what the client calls itself."""
    sees_labels: bool = False
    sees_reference: bool = True


def skill() -> str:
    return files(__package__).joinpath("SKILL.md").read_text("utf-8")


class Tools:
    """A method's docstring is what the agent is told about the tool."""

    def __init__(self, folder: Path, settings: AgentSettings) -> None:
        self._folder, self._settings, self._masker = folder, settings, LastingMasker(settings.masking)

    @contextmanager
    def _project(self, context: Context) -> Iterator[AgentProject]:
        settings, client = self._settings, context.session.client_params
        name = settings.name or (re.sub(r"[^\w.-]+", "-", client.client_info.name)[:60] if client else "") or "unnamed"
        masker = None
        try:
            require_project(self._folder)
            masker = self._masker.current(self._folder)
            actor = Actor(person_name(AGENT_PREFIX + name.removeprefix(AGENT_PREFIX)), is_agent=True)
            actor = replace(actor, sees_all=settings.sees_labels, sees_reference=settings.sees_reference)
            yield AgentProject(self._folder, actor, masker)
        except MasftError as error:
            raise ToolError(masker.apply(str(error)) if masker else str(error)) from error

    def overview(self, context: Context, filters: Filters = None) -> str:
        """Start here: how many runs there are, how many succeed, and what sets the failed ones apart. {filters}"""
        with self._project(context) as project:
            text = project.masker.apply(project.overview(**_checked(filters)))
            return paging.as_data(f"{text[: paging.MOST_CHARACTERS - 500]}\n")

    def list_traces(
        self, context: Context, filters: Filters = None, shuffle: int | None = None, offset: int = 0, limit: int = 50
    ) -> str:
        """Lists runs. `shuffle` is a seed for a random order, whose first rows are a random sample. {filters}"""
        with self._project(context) as project:
            table = project.table("traces", **_checked(filters)).drop(columns="source_file")
            if shuffle is not None:
                table = table.sort_values("trace_id", key=lambda ids: ids.map(lambda each: stable_id(shuffle, each)))
            table["task"] = table["task"].map(lambda task: project.masker.apply(task)[:200], na_action="ignore")
            return _page(project, table, offset, limit)

    def read_trace(
        self,
        context: Context,
        trace_id: str,
        start_turn: int | None = None,
        end_turn: int | None = None,
        outline: bool = False,
        unfold: bool = False,
        start_offset: int = 0,
    ) -> str:
        """Reads one run, by its id or name, a page at a time.

        Without `start_turn` it begins with a header: task, outcome, ending, errors, expected against actual.
        Turns count from 0, and `end_turn` is included. `outline` gives one line a turn. A line that starts with ⋯
        is a fold, for logs or text that came before: `unfold` with a range of turns opens it.
        """
        with self._project(context) as project:
            header, blocks = project._read(trace_id, (start_turn, end_turn), outline, not unfold, True)
            repeated = {"end_turn": end_turn, "outline": outline or None, "unfold": unfold or None}
            again = "".join(f", {name}={str(value).lower()}" for name, value in repeated.items() if value is not None)
            return paging.page_of_turns(header if start_turn is None else "", blocks, max(start_offset, 0), again)

    def search(
        self,
        context: Context,
        query: str,
        kind: Literal["literal", "regex", "fuzzy", "ranked"] = "literal",
        filters: Filters = None,
        offset: int = 0,
        limit: int = 30,
    ) -> str:
        """Searches all transcripts, whatever the case. `ranked` finds passages that share the query's words.
        {filters}
        """
        with self._project(context) as project:
            paging.require_page(offset, limit)
            kinds: dict[str, Any] = {} if kind == "literal" else {kind: True}
            hits = project.search(query, limit=_MOST_HITS, **kinds, **_checked(filters))
            if len(hits) == _MOST_HITS:
                project.cautions.append(f"The search stopped at {_MOST_HITS:,} hits. To count runs, use sql.")
            shown = records_of(hits[offset : offset + limit])
            texts = {each: project.trace(each, mask=True)["turns"] for each in {hit["trace_id"] for hit in shown}}
            rows = [_masked_hit(hit, texts[hit["trace_id"]][hit["turn"]]["text"]) for hit in shown]
            return paging.page_of_rows(rows, len(hits), offset, project.masker.apply, project.cautions)

    def sql(self, context: Context, query: str, offset: int = 0, limit: int = 50) -> str:
        """Runs one read-only query in DuckDB's SQL. `DESCRIBE table` lists a table's columns. The tables: {tables}."""
        with self._project(context) as project:
            return _page(project, project.sql(query, mask=True), offset, limit)

    def stats(
        self,
        context: Context,
        report: str,
        options: dict[str, Any] | None = None,
        filters: Filters = None,
        offset: int = 0,
        limit: int = 50,
    ) -> str:
        """Gives a report's rows. The reports: {reports}. `options` may have {options}, and `annotator` to count one
        annotator's labels, such as your own. {filters}
        """
        with self._project(context) as project:
            table = project.stats(report, **{**(options or {}), **_checked(filters)})
            if counts := table.attrs.get("counts"):
                project.cautions.insert(0, counts)
            return _page(project, table, offset, limit)

    def codebook(self, context: Context, offset: int = 0) -> str:
        """Lists the failure modes and other codes, with their definitions."""
        with self._project(context) as project:
            columns = ["code", "name", "definition", "distinguish", "example", "counter_example"]
            return _page(project, project.codebook()[columns], offset, paging.MOST_ROWS)

    def submit_review(
        self,
        context: Context,
        trace_id: str,
        findings: list[SubmittedFinding] | None = None,
        causes: list[SubmittedCause] | None = None,
        modes: list[str] | None = None,
    ) -> str:
        """Stores your review of a run, in place of your earlier one, as suggestions for a person to check.

        A finding's `mode` is a code of the codebook, and its `quote` a short passage copied exactly from that turn.
        Findings, even an empty list, say that every other mode is absent, or every other of the `modes` that you
        looked for. Leave them out to give causes alone. The first cause is the decisive mistake, and further ones are
        your next guesses. If a quote is not in its turn, nothing is stored.
        """
        with self._project(context) as project:
            trace_id = project._trace_id(trace_id)
            labels = project.submit_review(
                trace_id,
                annotator=project.actor.name,
                findings=None if findings is None else [each.model_dump() for each in findings],
                causes=[each.model_dump() for each in causes or ()],
                modes=modes,
            )
            turns = [each.turn for each in causes or ()] + [each.turn for each in findings or ()]
            stored = f"Stored as {project.actor.name}. Findings: {len(labels)}. Causes: {len(causes or ())}."
            return f"{stored} The person can check it at {project.link(trace_id, turns[0] if turns else 0)}"

    def propose_code(self, context: Context, name: str, definition: str, mode: str = "") -> str:
        """Proposes a code for a failure that recurs and fits no mode well, with the nearest `mode` if there is one.

        A person accepts, renames or drops it. Until then it is not in the codebook.
        """
        with self._project(context) as project:
            project.propose_code(name, definition, proposer=project.actor.name, like=mode)
            return "It is proposed. The person finds it on the Ask page."


def _checked(filters: Filters) -> dict[str, Any]:
    for name in filters or ():
        require_choice("filter", name, TRACE_FILTERS)
    return filters or {}


def _page(project: AgentProject, table: "pd.DataFrame", offset: int, limit: int) -> str:
    paging.require_page(offset, limit)
    rows = records_of(table[offset : offset + limit])
    return paging.page_of_rows(rows, len(table), offset, project.masker.apply, project.cautions)


def _masked_hit(hit: dict[str, Any], masked_turn: str) -> dict[str, Any]:
    """Its snippet is cut anew from the masked turn, since it may hold too little of a secret to be recognised."""
    snippet = " ".join(masked_turn[max(hit["start"] - 80, 0) : min(hit["end"], hit["start"] + 400) + 80].split())
    return {name: hit[name] for name in ("trace_id", "name", "turn", "speaker")} | {"snippet": snippet}


def make_server(folder: Path, settings: AgentSettings) -> MCPServer:
    steps = skill().split("---\n", 2)[2].strip()
    server: MCPServer = MCPServer("masft", instructions=steps, version=__version__, log_level="WARNING")
    server.prompt("find_failures", description="Find out why these runs fail, and hand in reviews.")(lambda: steps)
    tools = Tools(folder, settings)
    lists = {"tables": ", ".join(TABLES), "reports": ", ".join(REPORTS), "options": ", ".join(OPTIONS)}
    writing: list[Callable[..., str]] = [tools.submit_review, tools.propose_code]
    reading = [
        tools.overview,
        tools.list_traces,
        tools.read_trace,
        tools.search,
        tools.sql,
        tools.stats,
        tools.codebook,
    ]
    for tool in (*reading, *writing):
        description = (inspect.getdoc(tool) or "").format(filters=_FILTERS, **lists)
        hints = ToolAnnotations(read_only_hint=tool not in writing, destructive_hint=False, open_world_hint=False)
        server.add_tool(tool, description=description, annotations=hints, structured_output=False)  # type: ignore[arg-type]
    return server
