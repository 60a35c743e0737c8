"""The label files of AgentRx: for each run its failures, of which one is the root cause."""

from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.files.sheets import Row, Sheet
from masft_core.formats.files.tables import cell_text
from masft_core.formats.messages.values import parsed

ANNOTATOR = "AgentRx"
CREDIT = "The annotators of AgentRx (microsoft/AgentRx, MIT licence)"


def with_causes(sheet: Sheet) -> Sheet:
    """A table of AgentRx as a table of causes, and any other as it is."""
    if not {"trajectory_id", "failures", "root_cause"} <= set(sheet.header):
        return sheet
    runs = (dict(zip(sheet.header, map(parsed, row.cells), strict=True)) for row in sheet.rows)
    causes = [cause for run in runs for cause in _causes(run)]
    rows = [Row(number, list(map(cell_text, cause.values()))) for number, cause in enumerate(causes, 1)]
    return Sheet(list(causes[0]) if causes else [], rows, warnings=sheet.warnings)


def _causes(run: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each failure, the root cause first."""
    try:
        root, trace = run["root_cause"] or {}, run["trajectory_id"]
        failures = sorted(
            run["failures"] or [], key=lambda failure: str(failure["failure_id"]) != str(root.get("failure_id"))
        )
        return [
            {
                # Its τ-bench runs are all of the retail domain, and go by the number of their task.
                "trace": f"retail/{trace}" if str(trace).isdecimal() else trace,
                "annotator": ANNOTATOR,
                "rank": rank,
                "agent": failure.get("failed_agent"),
                "source_step": int(failure["step_number"]) - 1,
                "reason": _reason(failure, root.get("reason_for_root_cause") if rank == 1 else None),
                "memo": run.get("failure_summary"),
                "credit": CREDIT,
            }
            for rank, failure in enumerate(failures, 1)
        ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise MasftError(
            f"It looks like labels of AgentRx, but the run “{run.get('trajectory_id')}” has no list of failures that "
            "each have a failure_id and a step_number."
        ) from error


def _reason(failure: dict[str, Any], as_root_cause: str | None) -> str:
    category = ": ".join(filter(None, (failure.get("failure_category"), failure.get("category_reason"))))
    return "\n".join(
        filter(None, (failure.get("step_reason"), category, as_root_cause and f"Root cause: {as_root_cause}"))
    )
