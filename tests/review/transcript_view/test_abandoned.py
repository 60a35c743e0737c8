"""A rewound session, from its file to the turns that the review page is sent."""

import json

from masft_core.importing.traces.files import import_traces
from masft_core.review.transcript_view.shown_turns import later_window


def test_the_page_gets_an_abandoned_branch_folded(lead, tmp_path):
    said = [(None, "user", "Count."), ("e0", "assistant", "Four."), ("e1", "user", "Eat."), ("e1", "user", "Keep.")]
    entries = [
        {"type": "message", "id": f"e{n}", "parentId": parent, "message": {"role": role, "content": text}}
        for n, (parent, role, text) in enumerate(said)
    ]
    (path := tmp_path / "pi.json").write_text(json.dumps([{"type": "session", "id": "s", "cwd": "/"}, *entries]))
    [row] = import_traces(lead, [path]).rows
    shown = lead.call(later_window, row.trace_id, 0)["turns"]
    assert [turn.get("folded") for turn in shown] == [None, None, "abandoned", "quiet", None]
