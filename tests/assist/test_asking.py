"""Asking a question, and tuning its judge."""

import json
from dataclasses import replace

import pytest

from masft_core import MasftError, Project
from masft_core.access.policy import set_suggestions_outside_rounds
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.assist.discovery import failed_sample, propose_from
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.assist.tuning.answers import give_verdict, show_answer
from masft_core.assist.tuning.held_out import note_shown
from masft_core.assist.tuning.scores import tuning_of
from masft_core.assist.tuning.share import question_share
from masft_core.cli import main
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.counting.scope import scope_of
from masft_core.review.queue import position_in_queue
from masft_core.runtime.session import FolderSession
from masft_core.search.trace_list import NOT_STARTED, list_traces, progress
from masft_core.study import rounds
from masft_core.study.codebook_edits import word_question
from masft_core.study.proposed_codes import proposed_codes
from masft_core.study.recheck import to_recheck
from tests.assist.chat_server import CLEAN, finding, prompt_of
from tests.support import LEAD, add_trace, apply, change, finish, label_change, mode_id

CODE, ID = "OC-unasked", "open:unasked"
TEXTS = ("I cancelled it at once.", "I cancelled it, as you confirmed.", "I looked it up.")
SECRET = "sk-proj-" + "a1B2c3D4e5" * 5


def respond(request):
    """It takes every cancellation for a yes, until the question speaks of confirming."""
    instructions, material = (message["content"] for message in request["messages"])
    found = [text for text in TEXTS[: 1 if "confirm" in instructions else 2] if text in material]
    return finding(found[0], CODE) if found else CLEAN


def fill(session, tasks):
    """Two runs of each task. Returns by id whether the answer is yes."""
    return {
        add_trace(session, f"{task}-{trial}", [TEXTS[task % 3]], task=f"task {task}", outcome="failure"): task % 3 == 0
        for task in range(tasks)
        for trial in range(2)
    }


def ask(session, chat, question, ids=None, **options):
    chat.respond = respond
    task = make_task(
        session, "judge", chat.endpoint(), mode=session.call(word_question, "Unasked", question, None), **options
    )
    ModelRun(plan_run(session, task, Selection(trace_ids=ids and tuple(ids)))).run(session)
    return session.call(tuning_of, EVERYTHING, ID)


def test_the_loop_from_a_first_wording_to_a_corrected_share(session, chat):
    truth = fill(session, 15)
    session.call(word_question, "Unasked", "Did it cancel?", None)
    first = ask(session, chat, "Did it cancel?", session.call(tuning_of, EVERYTHING, ID).to_try)
    assert len(first.waiting) == first.current.answered == 10
    for trace_id in first.waiting:
        session.call(give_verdict, ID, first.current.stored.name, trace_id, truth[trace_id])
    own = session.call(load_labelset, Selection(source="human"))
    assert own.labels["origin"].str.startswith("answer:judge:small").all() and own.labels["quote"].eq(TEXTS[0]).all()
    assert set(own.reviews["modes_covered"]) == {CODE} and not session.call(to_recheck).modes
    wrong = session.call(tuning_of, EVERYTHING, ID).current.tuning["fp"]
    shown = session.call(show_answer, ID, first.current.stored.name, wrong[0])
    assert (shown.findings[0].quote, shown.verdict, shown.may_change) == (TEXTS[1], False, True)

    sample = session.call(rounds.read_at_random, EVERYTHING, 14)
    for entry in session.call(rounds.own_queue, sample):
        if truth[trace_id := entry["trace_id"]]:
            apply(session, change(trace_id, "put_label", label={"label_id": trace_id, "mode_id": ID}))
        finish(session, trace_id)
    labelled = session.call(tuning_of, EVERYTHING, ID).labelled
    assert f"Questions also count {len(labelled) - 14} further" in session.call(scope_of, EVERYTHING).sentence
    second = ask(session, chat, "Did it cancel unconfirmed?", labelled, with_examples=True)
    assert "Rejected as an example" in chat.prompts[-1]
    assert (second.current.number, second.current.fixed, second.current.broke) == (2, wrong, [])
    assert second.versions[0].tuning["fp"] == wrong and second.versions[0].stored.question == "Did it cancel?"
    tasks = own.traces.set_index("trace_id")["task"]
    assert second.held_out and set(tasks[second.held_out]).isdisjoint(tasks[first.waiting])
    assert sorted(second.current.held_out["tp"] + second.current.held_out["tn"]) == sorted(second.held_out)

    examples = second.current.stored.examples
    everywhere = ask(session, chat, "Did it cancel unconfirmed?", with_examples=True, example_traces=examples)
    assert len(everywhere.versions) == 2 and everywhere.current.answered == 30
    share = session.call(question_share, EVERYTHING, ID, everywhere.current.stored.name)
    assert share.flagged == 10 and share.estimate == pytest.approx(1 / 3) and share.more_reviews > 0
    session.call(note_shown, ID, second.held_out)
    assert not session.call(tuning_of, EVERYTHING, ID).held_out


def test_a_run_that_is_reviewed_beside_the_judges_suggestion_is_not_held_out(session, chat):
    runs = list(fill(session, 15))
    session.call(word_question, "Unasked", "Did it cancel?", None)
    for trace_id in runs[:16]:
        finish(session, trace_id)
    blind = ask(session, chat, "Did it cancel?").held_out
    for trace_id in runs[16:]:
        finish(session, trace_id)
    assert blind and session.call(tuning_of, EVERYTHING, ID).held_out == blind
    session.call(set_suggestions_outside_rounds, False)
    assert session.call(tuning_of, EVERYTHING, ID).held_out == blind


@pytest.mark.parametrize("allowed", [False, True])
def test_a_run_that_is_rechecked_beside_the_judges_suggestion_is_not_held_out(session, chat, allowed):
    runs = list(fill(session, 15))
    apply(session, *(change(trace_id, "set_status", status="finished") for trace_id in runs))
    ask(session, chat, "Did it cancel?")
    session.call(set_suggestions_outside_rounds, allowed)
    apply(session, *(change(trace_id, "cover", mode_id=ID) for trace_id in runs))
    session.call(set_suggestions_outside_rounds, not allowed)
    assert bool(session.call(tuning_of, EVERYTHING, ID).held_out) != allowed


@pytest.mark.parametrize("in_round", [False, True])
def test_a_run_that_was_reviewed_without_suggestions_stays_held_out_when_they_are_turned_on(session, chat, in_round):
    def allow(allowed):
        session.call(set_suggestions_outside_rounds, allowed)
        if in_round:
            session.call(rounds.allow_suggestions, "pilot", allowed)

    runs = list(fill(session, 15))
    ask(session, chat, "Did it cancel?")
    if in_round:
        session.call(rounds.start_round, "pilot", rounds.Design((LEAD.name,), len(runs)))
    allow(False)
    for trace_id in runs[:16]:
        finish(session, trace_id, "FM-1.1")
    blind = session.call(tuning_of, EVERYTHING, ID).held_out
    allow(True)
    apply(session, *(label_change(trace_id, "FM-1.1") for trace_id in runs[16:]))
    allow(False)
    apply(session, *(change(trace_id, "set_status", status="finished") for trace_id in runs[16:]))
    allow(True)
    assert blind and session.call(tuning_of, EVERYTHING, ID).held_out == blind


def test_a_verdict_joins_a_finished_review_and_keeps_out_of_a_blind_round(workspace, session, chat):
    reviewed, owed = fill(session, 1)
    finish(session, reviewed, "FM-1.1")
    version = ask(session, chat, "Did it cancel?").current.stored.name
    session.call(
        rounds.start_round,
        "pilot",
        rounds.Design((LEAD.name,), 1, pool=rounds.Pool(among=Selection(trace_ids=(owed,)))),
    )
    blind = workspace.session(replace(LEAD, sees_all=False))
    with pytest.raises(MasftError, match="that you may see"):
        blind.call(show_answer, ID, version, owed)
    for is_present in (True, False):
        blind.call(give_verdict, ID, version, reviewed, is_present)
        assert session.call(load_labelset).verdicts.loc[reviewed, ["FM-1.1", CODE]].tolist() == [1, is_present]
    assert session.call(load_labelset, Selection(before_reveal=True)).verdicts[CODE].isna().all()


def test_a_run_that_was_only_answered_still_waits_for_its_review_and_its_answer_counts(session, chat):
    first, answered, last, _ = fill(session, 2)
    version = ask(session, chat, "Did it cancel?").current.stored.name
    session.call(give_verdict, ID, version, answered, True)
    apply(session, change(answered, "put_label", label={"label_id": "tag", "mode_id": mode_id("FM-1.3")}))

    def standing():
        verdicts = session.call(load_labelset, Selection(source="human")).verdicts.loc[answered]
        status = session.call(list_traces).set_index("trace_id")["status"][answered]
        return session.call(position_in_queue, first).next.trace_id, status, verdicts[[CODE, "FM-1.3"]].count()

    assert standing() == (answered, NOT_STARTED, 1)
    assert (session.call(progress).finished, session.call(progress).has_verdicts) == (0, True)
    finish(session, answered)
    assert standing() == (last, "finished", 2)


def test_the_command_adds_rewords_and_masks_a_question(tmp_path, chat, capsys):
    project, chat.respond = Project(tmp_path / "p"), respond
    with FolderSession(project.path) as session:
        fill(session, 3)
    flags = ["--name", "Unasked", "--model", "small", "--project", str(project.path)]
    assert main(["ask", "Did it cancel?", "--dry-run", *flags]) == 0
    assert not chat.requests and CODE not in set(project.codebook()["code"])
    assert main(["ask", f"Did it cancel with {SECRET}?", *flags]) == 0
    assert "says yes in 4 of the 6" in capsys.readouterr().out and SECRET not in json.dumps(chat.requests)
    project.round("pilot", size=2, annotator="a")
    assert project.ask("Was it unconfirmed?", name="unasked", model="small", round="pilot")["answered"].item() == 2
    assert project.codebook().iloc[-1][["definition", "failure"]].tolist() == ["Was it unconfirmed?", False]
    with pytest.warns(UserWarning, match="none of these traces"):
        assert project.judge("small", labelled=True)["traces"].item() == 0
    for question, name, cause in (
        (" ", "Empty", "never sent"),
        ("Loops?", "Step repetition", "replace its definition"),
    ):
        with pytest.raises(MasftError, match=cause):
            project.ask(question, name=name, model="small")


def test_the_codebook_is_edited_from_python(tmp_path):
    project = Project(tmp_path / "p")
    code = project.add_mode("Flattery", "It praises.")
    project.merge_modes(code, "FM-1.1")
    assert project.codebook(out_of_use=True).iloc[-1][["code", "in_use"]].tolist() == [code, False]
    project.restore_mode("Flattery")
    project.edit_mode(code, category="FC2", name="Praise")
    project.retire_mode("FM-1.1")
    names = project.codebook().set_index("code")["name"]
    assert names["FM-2.7"] == "Praise" and "FM-1.1" not in names


def test_notes_with_real_quotes_become_proposed_codes_and_no_labels(session, chat):
    fill(session, 3)
    group = {"name": "Hasty", "definition": "Did it hurry?", "mode": "FM-1.1", "notes": [1, 2, 99]}

    def reply(request):
        if "numbered notes" in (prompt := prompt_of(request)):
            return {"codes": [group, group | {"name": "Step repetition"}, group | {"name": "Empty", "notes": []}]}
        return finding(TEXTS[0] if TEXTS[0] in prompt else "Zebras were never mentioned.", "WRONG")

    chat.respond, sample = reply, Selection(trace_ids=tuple(session.call(failed_sample, EVERYTHING)))
    run = ModelRun(plan_run(session, make_task(session, "notes", chat.endpoint()), sample), kept=[])
    run.run(session)
    summary, [refusal] = propose_from(session, run)
    assert "made 2 notes" in summary and "dropped: 4" in summary and "already has that name" in refusal
    [proposed] = session.call(proposed_codes)
    assert [each["quote"] for each in proposed["sightings"]] == [TEXTS[0]] * 2 and proposed["like"] == "disobey-task"
    assert session.call(load_labelset).reviews.empty
