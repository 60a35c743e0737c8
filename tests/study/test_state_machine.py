"""Random walks through a study, against a plain model of what the verdicts must be."""

import copy
import itertools
import random
from dataclasses import dataclass, field

import pytest

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.opening import Request, review_view
from masft_core.runtime.operations import Actor
from masft_core.study import codebook_edits, rounds
from masft_core.study.adjudication import adjudication_queue
from masft_core.study.rounds import Design, Pool
from tests.support import LEAD, add_trace, apply, change

BOOK = b'name = "Small"\n[[category]]\ncode = "C"\nname = "All"\n' + b"".join(
    b'[[mode]]\nid = "m%d"\ncode = "C-1.%d"\nname = "Mode %d"\ncategory = "C"\n' % (n, n, n) for n in range(1, 5)
)


@dataclass
class Sheet:
    labels: dict = field(default_factory=dict)
    unsure: set = field(default_factory=set)
    covered: set = field(default_factory=set)
    status: str = "in_progress"
    finished_at: int = 0
    changed_at: int = 0
    rests_on: object = None


class Study:
    """Does each step to the project and to the model. A review's key is (trace, annotator, source, round)."""

    def __init__(self, workspace, seed):
        self.random, self.clock = random.Random(seed), itertools.count(1)
        self.owner, self.people = workspace.session(), {name: workspace.session(Actor(name)) for name in "abc"}
        self.people["lead"] = workspace.session(LEAD)
        self.owner.call(codebook_edits.import_codebook, BOOK, "small.toml")
        self.traces = [add_trace(self.owner, f"t{number}") for number in range(2)]
        self.modes, self.codes, self.merged, self.retired = ["m1", "m2", "m3", "m4"], [], {}, set()
        self.reviews, self.blind, self.seen, self.rounds, self.pages = {}, {}, set(), {}, {}
        self.began_with = {}

    def current(self, mode):
        return self.current(self.merged[mode]) if mode in self.merged else mode

    def parts(self, mode):
        return {other for other in self.modes + self.codes if self.current(other) == self.current(mode)}

    def in_use(self, ids):
        return [mode for mode in ids if mode not in self.merged and mode not in self.retired]

    def status(self, trace, name, in_round):
        return self.reviews.get((trace, name, "human", in_round), Sheet(status="waiting")).status

    def owed(self, trace, name):
        theirs = [title for title, (names, is_open) in self.rounds.items() if is_open and name in names]
        return [title for title in theirs if self.status(trace, name, title) != "finished"]

    def originals(self, trace, in_round):
        place = (trace, "human", in_round, "finished")
        return {(key, s.changed_at) for key, s in self.reviews.items() if (key[0], *key[2:], s.status) == place}

    def page(self):
        """Somebody's open page, which may be older than the codebook and the rounds."""
        name = self.random.choice(list(self.people))
        if name not in self.pages or self.random.random() < 0.3:
            trace = self.random.choice(self.traces)
            view = self.people[name].call(review_view, Request(trace_id=trace, adjudicate=name == "lead"))
            waiting = [title for title in self.owed(trace, name) if self.status(trace, name, title) != "skipped"]
            assert view["round"] == next(iter(waiting), view["round"])
            key, sent = (trace, name, view["source"], view["round"]), {"rests_on": view["rests_on"]}
            self.pages[name] = key, self.in_use(self.modes + self.codes), sent, self.originals(trace, view["round"])
        return self.pages[name]

    def edit(self, key, action, **fields):
        apply(self.people[key[1]], change(key[0], action, source=key[2], round=key[3], **fields))
        sheet = self.reviews.setdefault(key, Sheet())
        if key in self.seen:
            self.blind.setdefault(key, copy.deepcopy(sheet))
        sheet.changed_at = next(self.clock)
        return sheet

    def tag(self):
        key, label_id = self.page()[0], f"l{next(self.clock)}"
        mode = self.random.choice(self.modes + self.codes)
        sheet = self.edit(key, "put_label", label={"label_id": label_id, "mode_id": mode})
        sheet.labels[label_id] = mode
        sheet.status = sheet.status.replace("skipped", "in_progress")
        if sheet.status == "finished" and (self.current(mode) in self.modes or key[2] == "adjudicated"):
            self.cover(key, {self.current(mode)})

    def cover(self, key, modes):
        names, is_open = self.rounds.get(key[3], ((), False))
        if is_open and len(names) > 1:
            modes = {mode for mode in modes if self.parts(mode) & self.began_with[key[3]]}
        self.reviews[key].covered |= modes

    def untag(self):
        key = self.page()[0]
        for label_id in list(self.reviews.get(key, Sheet()).labels)[:1]:
            del self.edit(key, "delete_label", label_id=label_id).labels[label_id]

    def doubt(self):
        mode, unsure = self.random.choice(self.modes), self.random.random() < 0.7
        sheet = self.edit(self.page()[0], "set_unsure", mode_id=mode, unsure=unsure)
        sheet.unsure = sheet.unsure | self.parts(mode) if unsure else sheet.unsure - self.parts(mode)

    def finish(self):
        key, shown, sent, originals = self.page()
        status = self.random.choice(["finished"] * 6 + ["skipped", "in_progress"])
        sheet = self.edit(key, "set_status", status=status, modes=shown, **sent)
        sheet.status = status
        if status == "finished":
            self.cover(key, {*shown, *map(self.current, sheet.labels.values())})
            sheet.finished_at, sheet.rests_on = sheet.changed_at, originals

    def look(self):
        """An annotator exports all that they may see."""
        name = self.random.choice("abc")
        shown = self.people[name].call(load_labelset).reviews
        for trace in set(shown.loc[shown["annotator"] != name, "trace_id"]):
            had_seen = any(key[:2] == (trace, name) for key in self.seen)
            assert had_seen or not self.owed(trace, name)
            ended = [title for title, (names, is_open) in self.rounds.items() if not is_open]
            self.seen |= {key for key in self.reviews if key[:2] == (trace, name)}
            self.seen |= {(trace, name, "human", title) for title in ended}
            standing = self.people[name].call(review_view, Request(trace_id=trace))["round"]
            self.seen.add((trace, name, "human", standing))

    def turn_round(self):
        if (
            running := [title for title, (_, is_open) in self.rounds.items() if is_open]
        ) and self.random.random() < 0.5:
            title = self.random.choice(running)
            self.owner.call(rounds.end_round, title)
            self.rounds[title] = (self.rounds[title][0], False)
        else:
            title, names = f"round-{len(self.rounds)}", tuple(self.random.sample("abc", 2))
            self.owner.call(rounds.start_round, title, Design(names, 2, 2, pool=Pool(unused=False)))
            self.rounds[title], self.began_with[title] = (names, True), {*self.modes, *self.codes}

    def revise(self):
        modes, codes, out = self.in_use(self.modes), self.in_use(self.codes), sorted({*self.merged, *self.retired})
        mode, other, code = self.random.choice(modes), self.random.choice(modes + codes), next(iter(codes), None)
        name, step = f"New {next(self.clock)}", self.random.choice("ccppammrRRn")
        if step == "c":
            self.codes.append(self.owner.call(codebook_edits.add_mode, name, ""))
        elif step == "a":
            self.modes.append(self.owner.call(codebook_edits.add_mode, name, "", "C"))
        elif step == "p" and code:
            self.owner.call(codebook_edits.edit_mode, code, {"category": "C"})
            self.modes.append(self.codes.pop(self.codes.index(code)))
        elif step == "m" and other != mode:
            self.owner.call(codebook_edits.merge_modes, other, mode)
            self.merged[other] = mode
        elif step == "r" and len(modes) > 2:
            self.owner.call(codebook_edits.retire_mode, mode)
            self.retired.add(mode)
        elif step == "R" and out:
            self.owner.call(codebook_edits.restore_mode, back := self.random.choice(out))
            self.merged.pop(back, None)
            self.retired.discard(back)
        else:
            self.owner.call(codebook_edits.edit_mode, mode, {"name": name})

    def state(self, sheet, mode):
        parts = self.parts(mode)
        if sheet.status != "finished" or not parts & sheet.covered:
            return None
        return 1 if parts & set(sheet.labels.values()) - sheet.unsure else None if parts & sheet.unsure else 0

    def verdict(self, trace, mode):
        done = [(key, sheet) for key, sheet in self.reviews.items() if key[0] == trace and sheet.status == "finished"]
        latest = {key[1]: sheet for key, sheet in sorted(done, key=lambda pair: pair[1].finished_at)}
        if (final := latest.pop("lead", None)) and self.parts(mode) & final.covered:
            return self.state(final, mode)
        votes = [self.state(sheet, mode) for sheet in latest.values()]
        return None if votes.count(1) == votes.count(0) else int(votes.count(1) > votes.count(0))

    def check(self):
        codes = {mode.id: mode.code for mode in self.owner.call(get_codebook).modes}
        assert sorted(codes) == sorted(self.in_use(self.modes + self.codes))

        def values(row):
            return [None if row[code] != row[code] else row[code] for code in codes.values()]

        labelset = self.owner.call(load_labelset)
        assert len(labelset.labels) == sum(len(sheet.labels) for sheet in self.reviews.values())
        for trace in self.traces:
            assert values(labelset.verdicts.loc[trace]) == [self.verdict(trace, mode) for mode in codes]

        blind = self.owner.call(load_labelset, Selection(source="human", before_reveal=True)).matrix
        assert {(r["trace_id"], r["annotator"], "human", r["round"]): values(r) for r in blind.to_dict("records")} == {
            key: [self.state(sheet, mode) for mode in codes]
            for key, sheet in (self.reviews | self.blind).items()
            if key[2] == "human" and sheet.status == "finished"
        }

    def check_adjudications(self):
        states = {(row.trace_id, row.round): row.state for row in self.owner.call(adjudication_queue).itertuples()}
        for (trace, name, _, in_round), sheet in self.reviews.items():
            if name == "lead" and sheet.status == "finished":
                is_current = sheet.rests_on == self.originals(trace, in_round)
                assert states[trace, in_round] == ("done" if is_current else "stale")


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_verdicts_follow_the_model_through_any_study(workspace, seed):
    study = Study(workspace, seed)
    weights = {study.tag: 6, study.untag: 1, study.doubt: 2, study.finish: 7}
    weights |= {study.look: 1, study.turn_round: 0.8, study.revise: 2.5}
    for _ in range(10):
        for step in study.random.choices(list(weights), list(weights.values()), k=14):
            step()
        study.check()
        study.check_adjudications()
    assert {study.verdict(trace, mode) for trace in study.traces for mode in study.modes} >= {0, 1}
