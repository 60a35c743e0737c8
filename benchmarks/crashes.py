"""Kill the server, an import and a migration at random moments: `python -m benchmarks.crashes [--kills N]`.

It stops with an error at the first lost label, half trace or failed check.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.safety import kills
from tests.safety.projects import import_folder, tag, write_traces


def report(job: str, number: int, counts: Counter[str]) -> None:
    details = "; ".join(f"{what}: {count:,}" for what, count in sorted(counts.items()))
    print(f"{job}: {number} kills, nothing lost ({details})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="for each of the three jobs")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    random = Random(args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        project = root / "project"
        workspace = Workspace(project)
        [trace_id] = import_folder(workspace.session(), write_traces(root / "files", [0]))
        tag(workspace.session(Actor("annotator-1")), trace_id)
        workspace.close()
        report("Tagging", args.kills, kills.kill_while_tagging(project, trace_id, args.kills, random))
        report("Import", args.kills, kills.kill_while_importing(root, args.kills, random))
        report("Migration", args.kills, kills.kill_while_migrating(project, root, args.kills, random))


if __name__ == "__main__":
    main()
