"""Types each posture's name into the window that has the focus, through xdotool.

handfarm rig run asl.model realsense --json | python examples/press_keys.py
"""

import json
import subprocess
import sys

for line in sys.stdin:
    event = json.loads(line)
    if event.get("event") == "start":
        # As an argument after "--", a name is neither a command nor an option.
        subprocess.run(["xdotool", "type", "--", event["posture"]], check=True)
