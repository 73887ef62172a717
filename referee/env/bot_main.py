"""Play by the policy in policy.pickle, on the observations that encoder.py makes."""

import json
import pickle
import sys
from pathlib import Path

if __name__ == "__main__":
    # Whatever the policy prints goes to the log.
    replies, sys.stdout = sys.stdout, sys.stderr
    bot = pickle.loads(Path(__file__).with_name("policy.pickle").read_bytes())
    for line in sys.stdin:
        if (reply := bot(json.loads(line))) is not None:
            print(json.dumps(reply), file=replies, flush=True)
