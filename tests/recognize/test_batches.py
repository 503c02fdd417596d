import threading
import warnings

import cv2
import numpy as np
import pytest
from support.datasets import write_dataset

from handfarm.core.errors import HandfarmError
from handfarm.recognize.batches import in_batches
from handfarm.recognize.files import recognize_files


def test_tasks_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=60)
    tasks = (lambda i=i: (meeting.wait(), i)[1] for i in range(60))
    assert list(in_batches(tasks, 3)) == list(range(60))


@pytest.mark.parametrize("in_task", [True, False])
def test_an_error_follows_the_results_before_it(in_task):
    def tasks():
        yield from (lambda i=i: i for i in range(21))
        yield (lambda: 1 / 0) if in_task else 1 / 0
        yield lambda: 21

    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(in_batches(tasks(), 2))
    assert results == list(range(21))


def test_a_folder_gets_the_same_answers_and_pictures_from_any_number_of_threads(
    model_file, whole_frames, tmp_path
):
    frames = whole_frames(range(20))[0]
    folder = write_dataset(tmp_path / "frames", {"a": frames[:9], "c": frames[9:17]})
    (folder / "a/3.png").write_bytes((folder / "a/3.png").read_bytes()[:999])
    np.savez(folder / "b.npz", depth=[frame.depth.astype("u2") for frame in frames[17:]])
    cv2.imwrite(str(folder / "d.tif"), frames[0].depth.astype("u2"))
    settings = list(warnings.filters), cv2.utils.logging.getLogLevel()

    def answers(jobs):
        for answer in recognize_files(model_file, folder, overlay=tmp_path / f"{jobs}", jobs=jobs):
            assert (warnings.filters, cv2.utils.logging.getLogLevel()) == settings
            yield answer.to_json()

    def pictures(jobs):
        return [path.read_bytes() for path in sorted((tmp_path / f"{jobs}").rglob("*.png"))]

    alone = list(answers(1))
    assert len(alone) == 21 and sum("error" in answer for answer in alone) == 1
    assert list(answers(4)) == alone and pictures(4) == pictures(1)
    with pytest.raises(HandfarmError, match="`jobs=` is 0"):
        next(answers(0))
