"""Masking's recall on made-up secrets, what it masks in the corpus, and the time that it adds to a study export."""

import argparse
import tempfile
import warnings
from pathlib import Path
from subprocess import DEVNULL, run

from benchmarks.harness import CORPUS, MASFT, compare, keep_bytecode
from masft_core import Project
from masft_core.exporting.study_archive.write import write_study
from masft_core.masking.masker import Masker
from masft_core.runtime.session import FolderSession
from tests.masking.made_up import examples


def recall(seeds: int) -> None:
    cases = [case for seed in range(100, 100 + seeds) for case in examples(seed)]
    masked = [(secret, Masker().text(text)) for text, secret in cases]
    whole = sum(not any(secret[at : at + 5] in text for at in range(len(secret) - 4)) for secret, text in masked)
    print(f"Made-up secrets masked whole: {whole:,} of {len(cases):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path, help="default: a new one, of the corpus")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    recall(20)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        keep_bytecode(scratch := Path(folder))
        project, study = Project(args.project or scratch / "project"), scratch / "study.zip"
        if project.table("traces").empty:
            project.import_traces(CORPUS)
        with FolderSession(project.path) as session, study.open("wb") as file:
            masker = write_study(session, file)
        turns = project.table("turns")
        print(f"{turns['trace_id'].nunique():,} traces, {turns['text'].str.len().sum() / 1e6:.0f} million characters")
        print(masker.summary(), *(f"  {row.kind}: {row.value}" for row in masker.preview() if row.is_masked), sep="\n")

        def command(*flags: str) -> None:
            run([*MASFT, "export", "study", "-o", study, "--project", project.path, *flags], check=True, stderr=DEVNULL)

        compare("masft export study, masked and not", command, lambda: command("--no-mask"), 1.25, args.repeats)
        masked, exact = (lambda: project.export_study(study)), (lambda: project.export_study(study, mask=False))
        compare("Project.export_study, masked and not", masked, exact, 1.25, args.repeats)


if __name__ == "__main__":
    main()
