"""“What goes wrong here?”: a model reads some failed runs, and proposes codes for what it finds."""

from masft_core.access import policy
from masft_core.access.selection import Selection, select_traces
from masft_core.access.traces import get_codebook
from masft_core.assist.llm.cache import AnswerCache
from masft_core.assist.llm.notes import grouping_question
from masft_core.assist.run_model import CACHE_FOLDER, ModelRun
from masft_core.errors import MasftError
from masft_core.model import stable_id
from masft_core.reports.counting.grouping import tasks_of
from masft_core.runtime.operations import Context, Session, operation
from masft_core.study.proposed_codes import MOST_PASSAGES, Sighting, propose_code
from masft_core.text.plurals import count

SAMPLE_SIZE = 20


@operation(lead=True)
def failed_sample(ctx: Context, selection: Selection) -> list[str]:
    """Ids of failed runs, of as many tasks as may be. Where none is known to have failed, those of unknown outcome."""
    table = select_traces(ctx, selection)
    table = table[~table["trace_key"].isin(list(policy.visibility_of(ctx).pending))]
    table = table[table["outcome"] == ("failure" if (table["outcome"] == "failure").any() else "unknown")]
    table = table.sort_values("trace_id", key=lambda ids: ids.map(stable_id))
    repeats = table.groupby(tasks_of(table)).cumcount()
    return table["trace_id"].loc[repeats.sort_values(kind="stable").index[:SAMPLE_SIZE]].tolist()


def propose_from(session: Session, run: ModelRun) -> tuple[str, list[str]]:
    """Groups the notes of a finished run whose quotes were found. Returns a summary, and what was passed over."""
    from masft_core.assist.llm.client import ChatClient

    task = run.plan.task
    sightings = [
        Sighting(trace_id=review.trace_id, turn=label.span.start_turn, quote=label.quote or "", note=label.note)
        for review in sorted(run.kept or [], key=lambda review: review.trace_id)
        for label in review.labels
        if label.span and label.note
    ]
    summary = f"{task.endpoint.model} read {count(run.answered, 'run')}, and made {count(len(sightings), 'note')}."
    if run.unsupported:
        summary += f" Further notes, whose quotes are not in their runs, were dropped: {run.unsupported:,}."
    if not sightings:
        return summary, []
    # The model wrote the notes from masked text. The quotes are exact, and stay here.
    notes, modes = [each["note"] for each in sightings], session.call(get_codebook).categorised
    client = ChatClient(task.endpoint, AnswerCache(session.folder / CACHE_FOLDER), run.usage)
    try:
        groups = client.ask(grouping_question(notes, modes, task.endpoint.prompt_tokens))
    finally:
        client.close()
    refusals = []
    for group in groups:
        seen = [sightings[index] for index in group.notes[:MOST_PASSAGES]]
        try:
            session.call(propose_code, group.name, group.definition, task.endpoint.model, group.like, seen)
        except MasftError as error:
            refusals.append(f"“{group.name}” is not proposed. {error}")
    return f"{summary} It proposes {count(len(groups) - len(refusals), 'code')}.", refusals
