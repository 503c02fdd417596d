"""The meshes of 400 generated adults' hands, beside the ANSUR II survey."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).absolute().parents[1] / "tests/handmodel"))
from test_mesh import ANSUR_BREADTH_MM, ANSUR_LENGTH_MM, measure

if __name__ == "__main__":
    _, length, breadth = measure()
    for name, ours, theirs in (
        ("length", length, ANSUR_LENGTH_MM),
        ("breadth", breadth, ANSUR_BREADTH_MM),
    ):
        print(f"{name}: {ours.mean():.1f} mm (SD {ours.std():.1f}), ANSUR II {theirs:.1f}")
