"""All that `evaluate` reports of a model on some sets: python benchmarks/scores.py MODEL SET..."""

import json
import sys

from handfarm.api import evaluate

if __name__ == "__main__":
    for data in sys.argv[2:]:
        print(f"{data}: {json.dumps(evaluate(sys.argv[1], data))}", flush=True)
