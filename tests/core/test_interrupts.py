import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from handfarm.core.interrupts import deferring_interrupts


def test_a_deferred_ctrl_c_comes_after_the_block():
    handler, reached = signal.getsignal(signal.SIGINT), []
    with pytest.raises(KeyboardInterrupt), deferring_interrupts():
        signal.raise_signal(signal.SIGINT)
        reached.append("the end")
    assert reached and signal.getsignal(signal.SIGINT) is handler


def test_another_thread_leaves_the_handler_alone():
    def handler_within():
        with deferring_interrupts():
            return signal.getsignal(signal.SIGINT)

    with ThreadPoolExecutor(1) as threads:
        assert threads.submit(handler_within).result() is signal.getsignal(signal.SIGINT)
