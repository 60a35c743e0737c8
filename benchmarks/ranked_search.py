"""How often the reason that Who&When's annotators gave finds its own decisive turn, against plain BM25.

python -m benchmarks.ranked_search
"""

import math
import re
import tempfile
from collections import Counter

from benchmarks.harness import CORPUS
from masft_core import Project
from masft_core.runtime.session import FolderSession
from masft_core.search import ranked

TOP = 10


def plain_bm25(turns, queries):
    """Okapi's, with k1 = 1.2 and b = 0.75, over lower-case words."""
    documents = [Counter(re.findall(r"\w+", text.lower())) for text in turns["text"]]
    holding, mean = Counter(word for one in documents for word in one), sum(map(Counter.total, documents)) / len(turns)
    norms, places = (
        [1.2 * (0.25 + 0.75 * one.total() / mean) for one in documents],
        list(zip(turns["trace_id"], turns["turn"], strict=True)),
    )
    for query in queries:
        words = re.findall(r"\w+", query.lower())
        rarity = {word: math.log1p((len(turns) - holding[word] + 0.5) / (holding[word] + 0.5)) for word in words}
        scores = [
            sum(rarity[word] * 2.2 * one[word] / (one[word] + norm) for word in words if word in one)
            for one, norm in zip(documents, norms, strict=True)
        ]
        yield [places[row] for row in sorted(range(len(places)), key=lambda row: -scores[row])[:TOP]]


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder)
        project.import_traces(CORPUS / "who_and_when")
        turns, causes = project.table("turns"), project.table("attributions")
        wanted = list(zip(causes["trace_id"], causes["turn"], strict=True))

        def show(title, answers):
            found = sum(place in answer for place, answer in zip(wanted, answers, strict=True))
            print(f"{title}: {found} of {len(wanted)} in the top {TOP} of {len(turns):,} turns")

        show("Plain BM25", plain_bm25(turns, causes["reason"]))
        with FolderSession(project.path) as session:

            def ours():
                for reason in causes["reason"]:
                    yield [(hit.trace_id, hit.turn) for hit in session.call(ranked.ranked_search, reason, TOP)]

            show("Ranked search", ours())


if __name__ == "__main__":
    main()
