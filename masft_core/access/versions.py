"""Which version of a judge a selection means. Two versions never meet in one figure."""

from dataclasses import replace

from masft_core.access.selection import Selection
from masft_core.errors import NotFoundError
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import judge_versions, people
from masft_core.store.labels.judge_versions import JudgeVersion
from masft_core.store.store import Store
from masft_core.text.plurals import count


def with_version(store: Store, selection: Selection) -> Selection:
    """With the latest version named, if its judge has several and it names none."""
    if not judge_versions.is_judge(selection.annotator):
        return selection
    judge = people.known_spelling(store, selection.annotator or "")
    known = [each.version for each in judge_versions.listed(store) if each.judge == judge]
    if selection.version and selection.version not in known:
        raise NotFoundError(f"{judge} has no version {selection.version}. It has: {', '.join(known) or 'none'}.")
    return replace(selection, version=selection.version or judge_versions.latest(store).get(judge))


def left_out(store: Store, selection: Selection) -> list[JudgeVersion]:
    """The earlier versions that the selection passes over without saying so."""
    if selection.version or not (selection.source == "model" or judge_versions.is_judge(selection.annotator)):
        return []
    judge = selection.annotator and people.known_spelling(store, selection.annotator)
    return [each for each in judge_versions.superseded(store) if judge in (None, each.judge)]


@operation()
def version_cautions(ctx: Context, selection: Selection) -> list[str]:
    earlier = left_out(ctx.store, selection)
    names = ", ".join(f"{each.name} ({count(each.answers, 'answer')})" for each in earlier)
    caution = (
        f"A judge's prompt has changed, and only its latest version counts here. Left out: {names}. Run the judge on "
        "those traces again, or choose an earlier version by its name."
    )
    return [caution] if earlier else []
