"""Times MediaPipe Hands for `recognition.py`, in an interpreter of its own: it needs NumPy 1.

Each line of input is "scratch" or "tracking"; each line of output is that mode's median time in
milliseconds over the colour frames in the .npy file given.
"""

import statistics
import sys
import time

import mediapipe
import numpy as np

frames = np.load(sys.argv[1])
solutions = {
    mode: mediapipe.solutions.hands.Hands(static_image_mode=mode == "scratch", max_num_hands=1)
    for mode in ("scratch", "tracking")
}
for line in sys.stdin:
    times = []
    for frame in frames:
        start = time.process_time()
        result = solutions[line.strip()].process(frame)
        times.append(time.process_time() - start)
        if not result.multi_hand_landmarks:
            sys.exit("MediaPipe found no hand, so its time would mean nothing.")
    print(1000 * statistics.median(times), flush=True)
