import pytest

from handfarm.cli.output import pace
from handfarm.core.errors import as_flags


def test_progress_gives_the_rate_and_the_time_left():
    assert pace(2048, 48_000, 500.0) == "2,048 of 48,000, 500/s, 0:01:32 left"
    assert pace(0, 9, None) == "0 of 9"


@pytest.mark.parametrize(
    ("message", "printed"),
    [
        ("`jobs=` is 0.", "--jobs is 0."),
        ("Pass `depth_unit_mm=0.25`, or `wait_s=`.", "Pass --depth-unit 0.25, or --wait."),
        ('Use `method="isosom"` with `edges=True`.', "Use --method isosom with --edges."),
        ("Start `dask worker`.", "Start `dask worker`."),
    ],
)
def test_python_keywords_are_printed_as_flags(message, printed):
    assert as_flags(message) == printed
