"""Writes the demo's synthetic trials, `sample_traces/bikeshare/`: `python scripts/make_demo_runs.py`.

Each run follows one script, with a staged slip or none. The verifier stops wrong refunds, and costs tokens.
"""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1] / "sample_traces" / "bikeshare"
GREETINGS = ("Hello.", "Hi there.", "Good morning.", "I need some help.")
TRIALS = len(GREETINGS)
# For each task: what the rider says, and the slip of each trial without and with the verifier.
# "a" refunds another amount, "c" cancels the pass unasked, "g" gives up on an error, and "r" recovers from it.
TASKS = [
    ("The dock did not register my return", "a.a.", "...."),
    ("The bike had a flat tyre after a minute", "..r.", "r..."),
    ("I was charged twice for one ride", "aaca", "..c."),
    ("The battery was empty when I set off", "....", "...."),
    ("The app froze and kept the ride running", "gg.g", "g..g"),
    ("The station was full, so I had to ride on", "c.ac", "...c"),
    ("The lock would not open", ".a..", "..r."),
    ("The brakes were loose and I walked it back", "a.ga", ".g.."),
    ("I paid for a day, and the ride was billed too", "ccac", "c..."),
    ("The seat was broken", ".g.a", "...g"),
]


class Script:
    def __init__(self, chance: random.Random) -> None:
        self.turns: list[dict[str, Any]] = []
        self._chance, self._time = chance, datetime(2025, 6, 2, 9) + timedelta(minutes=chance.randrange(600))

    def add(self, speaker: str, **fields: Any) -> None:
        self._time += timedelta(seconds=self._chance.randint(1, 6))
        if speaker not in ("user", "tool"):
            fields |= {"input_tokens": 600 + 70 * len(self.turns), "output_tokens": self._chance.randint(20, 90)}
        self.turns.append({"speaker": speaker, **fields, "time": f"{self._time.isoformat()}Z"})

    def call(self, agent: str, tool: str, arguments: dict[str, Any], result: str | dict[str, Any]) -> None:
        self.add(agent, kind="tool_call", tool=tool, arguments=arguments)
        text = result if isinstance(result, str) else json.dumps(result)
        self.add("tool", recipient=agent, kind="tool_result", text=text)


def run_of(number: int, config: str, trial: int, slip: str) -> dict[str, Any]:
    ride, fare, rider = f"R-{4100 + 37 * number}", 4.5 + number, f"rider-{210 + number}"
    task = f"{TASKS[number][0]}. Please refund the fare of ride {ride}."
    refund, script = {"ride_id": ride, "amount": fare}, Script(random.Random(f"{number} {config} {trial}"))
    script.add("user", recipient="Support", text=f"{GREETINGS[trial - 1]} {task}")
    facts = {"ride_id": ride, "rider_id": rider, "fare": fare, "unlock_fee": 1.0, "total": fare + 1}
    script.call("Support", "get_ride", {"ride_id": ride}, facts)
    script.add("Support", recipient="Payments", text=f"Ride {ride} went wrong for {rider}. Please refund it.")
    if config == "with_verifier":
        script.add("Payments", recipient="Verifier", text=f"I am about to refund ride {ride}. Is anything amiss?")
        script.add("Verifier", recipient="Payments", text=f"Refund the fare of ${fare:.2f}. The unlock fee stays.")
    if slip in "gr":
        script.call("Payments", "refund_ride", refund, f"Error: ride {ride} is still open, close it first")
    if slip == "g":
        script.add("Payments", recipient="Support", text="The refund was refused, and I cannot do more.")
        script.add("Support", recipient="user", text="I am sorry, this ride cannot be refunded.")
    else:
        paid = refund | {"amount": fare + 1} if slip == "a" else refund
        if slip == "r":
            script.add("Payments", kind="thought", text="The dock reports late. I will try again.")
        script.call("Payments", "refund_ride", paid, {"refunded": paid["amount"]})
        if slip == "c":
            script.call("Payments", "cancel_pass", {"rider_id": rider}, {"rider_id": rider, "pass": "cancelled"})
        script.add("Payments", recipient="Support", text=f"${paid['amount']:.2f} is refunded.")
        script.add("Support", recipient="user", text=f"${paid['amount']:.2f} is on its way back to your card.")
    return {
        "name": f"refund {ride}, {config}, trial {trial}",
        "system": "Bikeshare",
        "task": task,
        "outcome": "success" if slip in ".r" else "failure",
        "meta": {"task_id": f"refund-{number + 1}", "config": config, "trial": trial},
        "expected": [{"tool": "refund_ride", "arguments": refund}],
        "turns": script.turns,
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for column, config in enumerate(("baseline", "with_verifier"), 1):
        runs = [
            run_of(n, config, trial + 1, task[column][trial]) for n, task in enumerate(TASKS) for trial in range(TRIALS)
        ]
        (FOLDER / f"{config}.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs), "utf-8")
