import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.core.thinning import thinned


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 3000), st.integers(1, 40))
def test_a_stream_is_sampled_in_order_from_end_to_end(length, most):
    kept = thinned(iter(range(length)), most)
    assert len(kept) == min(length, most) and kept == sorted(set(kept))
    assert np.diff([0, *kept, length]).max() <= 2 * length / max(len(kept), 1)
