"""What a packed study holds. People keep these files, so every later release must read this layout."""

import pyarrow as pa

CARD, VERSION = "README.md", 1

_TEXT, _WHOLE = pa.string(), pa.int64()
OF_CONTENT = {
    "reference": pa.schema({"trace_id": _TEXT, "title": _TEXT, "text": _TEXT}),
    "parts": pa.schema({"trace_id": _TEXT, "kind": _TEXT, "name": _TEXT, "first_turn": _WHOLE, "last_turn": _WHOLE}),
}
OF_NOTEBOOK = {
    "saved_searches": pa.schema({"annotator": _TEXT, "title": _TEXT, "query": _TEXT}),
    "rejected_hits": pa.schema(
        {"annotator": _TEXT, "mode_id": _TEXT, "trace_id": _TEXT, "turn": _WHOLE, "text": _TEXT, "origin": _TEXT}
    ),
    "findings": pa.schema({"mode_id": _TEXT, "title": _TEXT, "fix": _TEXT, "pinned": pa.list_(_TEXT)}),
}
BEFORE_MERGES = "before_merges"
"""The first studies lack this table."""
BEFORE_MERGES_SCHEMA = pa.schema(
    {"review_id": _TEXT, **dict.fromkeys(("modes_covered", "unsure", "label_ids", "mode_ids"), pa.list_(_TEXT))}
)
SUMMARIES = {
    "reference": "Expected answers, gold patches and the like, by title.",
    "parts": "Attempts, phases and agents, as ranges of turns.",
    "codebooks": "Every version of the codebook, as TOML, with who changed it and why.",
    "open_codes": "The codes that annotators added beside it.",
    "rounds": "Each round, with how it was drawn as JSON.",
    "queues": "The order in which each annotator was given a round's traces.",
    "populations": "The traces that each round was drawn from, and their strata.",
    "reveals": "When an annotator first saw other people's labels on a trace.",
    "decisions": "Suggestions that were accepted or rejected.",
    "flags": "Definitions that an adjudicator found wanting.",
    "former_ids": "Other ids under which a run was known.",
    "outcome_conflicts": "Traces whose source files state different outcomes.",
    "saved_searches": "Each person's saved searches.",
    "rejected_hits": "Hits of a search that somebody rejected as cases of a mode.",
    "findings": "The titles, fixes and pinned labels that a lead wrote.",
    BEFORE_MERGES: "The modes that reviews and their labels were made with, where the codebook has merged some since.",
}
"""Of the tables that only a packed study has."""


def file_of(table: str) -> str:
    return f"{table}.parquet"
