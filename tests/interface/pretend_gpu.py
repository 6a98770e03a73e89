"""Stands in for an interpreter with a GPU, so that `bench` and `tune` run to their reports.

It answers in place of the child that replays launches, and is the real interpreter for all else.
Those messages are private: when they change, change this file, and leave the records alone.
"""

import json
import os
import sys

ANSWERS = {
    "describe": {"gpu": "Pretend GPU", "triton": "3.9.0", "target": "cuda:90"},
    "load": {},
    # The second kernel is always twice as fast, so `tune` has a winner.
    "compare": {
        "outputs": [[0, 0.0, 0.0]],
        "own": [[0, 0.0, 0.0]],
        "written": [0],
        "rounds": [[2.0, 1.0]] * 25,
    },
}

if __name__ == "__main__":
    log, *arguments = sys.argv[1:]
    if "replay" not in arguments:
        os.execv(sys.executable, [sys.executable, *arguments])
    for line in sys.stdin:
        with open(log, "a") as file:
            file.write(line)
        print(json.dumps(ANSWERS[json.loads(line)["do"]]), flush=True)
