"""A sample that was drawn before its reader gave a name. Tagging needs a name, so no label is ever moved."""

import orjson

from masft_core.runtime.operations import UNNAMED, Context, operation
from masft_core.store.labels import history, rounds


@operation(lead=True)
def take_unnamed_samples(ctx: Context) -> None:
    """Makes them the actor's own."""
    with ctx.store.labels.transaction() as tx:
        for name, stored in rounds.read(tx).items():
            if ctx.actor.name and stored["design"].get("annotators") == [UNNAMED]:
                rounds.reassign(tx, name, sorted(rounds.assigned_keys(tx, name)), UNNAMED, ctx.actor.name)
                design = stored["design"] | {"annotators": [ctx.actor.name]}
                rounds.update(tx, name, {"design": orjson.dumps(design).decode()})
                history.record(tx, ctx.actor.name, "take_sample", {"round": name})
