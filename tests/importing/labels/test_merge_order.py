"""Random work on the same reviews on three laptops. Each trace has a history of its own."""

import itertools
import json
import random
from contextlib import suppress

import pytest

from masft_core.errors import NotAllowedError
from masft_core.importing.labels import label_imports, undo_label_import
from masft_core.model import OUTCOMES
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.importing.labels.laptops import FOUR, changes, clear, export, load
from tests.support import ALL_MODES, add_trace, apply, change, label_change

THREE, KIM = FOUR[:3], Actor("kim")
SEED, N_TRACES, N_ROUNDS = 0, 20, 3


def random_change(chance, trace_id, text):
    label_id, causes = f"label-{chance.randrange(3)}", [{"agent": "A", "turn": chance.randrange(2), "reason": text}]
    status, modes = chance.choice(["finished", "finished", "in_progress", "skipped"]), chance.sample(ALL_MODES[:3], 2)
    return chance.choice([
        label_change(trace_id, chance.choice(["FM-1.1", "FM-1.2"]), label_id=label_id),
        change(trace_id, "delete_label", label_id=label_id),
        change(trace_id, "set_review", memo=chance.choice(["", text]), outcome=chance.choice(["", *OUTCOMES])),
        *[change(trace_id, "set_attributions", attributions=causes * chance.randrange(3))] * 2,
        change(trace_id, "set_attributions", attributions=[]),
        *[change(trace_id, "set_unsure", mode_id=chance.choice(ALL_MODES[:2]), unsure=chance.random() < 0.5)] * 2,
        *[change(trace_id, "set_status", status=status, modes=modes)] * 2,
    ])  # fmt: skip


def only(files, trace_ids):
    kept = {
        table: [row for row in rows.splitlines() if json.loads(row)["trace_id"] in trace_ids]
        for table, rows in files.items()
    }
    return {table: b"\n".join(rows) for table, rows in kept.items() if rows}


def by_trace(project):
    found = {}
    for table, rows in export(project, THREE).items():
        for row in map(json.loads, rows.splitlines()):
            found.setdefault((row["trace_id"], table), []).append(row)
    return found


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """An empty project with the traces, and all that the laptops exported."""
    chance, exports = random.Random(SEED), []
    lead, *laptops = projects = [Workspace(tmp_path_factory.mktemp("laptop")) for _ in range(4)]
    ids, *_ = [[add_trace(project.session(), f"run {n}") for n in range(N_TRACES)] for project in projects]
    for step in range(N_ROUNDS):
        for laptop in chance.sample(laptops, 3):
            if step:
                load(laptop, only(chance.choice(exports), chance.sample(ids, N_TRACES // 2)))
            for trace_id in chance.sample(ids, N_TRACES // 4):
                with suppress(NotAllowedError):
                    laptop.session(KIM).call(read_reviews, trace_id, reveal=True)
            worked_on = chance.choices(ids, k=3 * N_TRACES)
            apply(
                laptop.session(KIM),
                *(random_change(chance, at, f"{len(exports)}.{n}") for n, at in enumerate(worked_on)),
            )
            exports.append(export(laptop, THREE))
    yield lead, exports
    for project in projects:
        project.close()


def test_exports_merge_to_the_same_reviews_in_any_order(worked):
    lead, exports = worked
    chance, results = random.Random(SEED), []
    for order in (exports, exports[::-1], chance.sample(exports, len(exports))):
        clear(lead)
        for files in order:
            assert not any(
                report.refused for report in load(lead, {table: files[table] for table in chance.sample(THREE, 3)})
            )
        results.append(by_trace(lead))
    assert results[0] == results[1] == results[2]
    assert changes(load(lead, exports[len(exports) // 2])) == 0


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1::2])
def test_undoing_imports_in_any_order_restores_what_was_there(worked, order):
    lead, exports = worked
    clear(lead)
    load(lead, exports[1])
    before = by_trace(lead)
    for files in exports[4:7]:
        load(lead, files)
    made = lead.session().call(label_imports)[1:]
    for index in order:
        lead.session().call(undo_label_import, made[index].number)
    assert by_trace(lead) == before
