import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.crop import HAND_CUBE
from handfarm.recognize.finders.network.networks import SHIPPED, Networks


@pytest.mark.parametrize("name", ["finder.onnx", "descriptor.onnx"])
def test_the_shipped_graphs_suit_the_oldest_runtime_and_any_processor(name):
    """ONNX Runtime 1.20 reads IR 10 and opset 21. Without VNNI, weights over 7 bits overflow."""
    model = onnx.load(SHIPPED / name)
    ((domain, opset),) = [(entry.domain, entry.version) for entry in model.opset_import]
    assert model.ir_version <= 10 and domain == "" and opset <= 21
    tensors = map(onnx.numpy_helper.to_array, model.graph.initializer)
    assert max(abs(t.astype(int)).max() for t in tensors if t.dtype == np.int8) <= 64


@pytest.mark.parametrize("fault", ["outside weights", "bad attribute"])
def test_an_unfit_graph_is_refused_in_one_line(tmp_path, monkeypatch, capfd, fault):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(SHIPPED / "finder.onnx")
    if fault == "bad attribute":
        first = next(node for node in model.graph.node if node.op_type == "Conv")
        first.attribute.append(onnx.helper.make_attribute("auto_pad", "NEVER"))
    onnx.save(model, "finder.onnx", save_as_external_data=fault == "outside weights")
    with pytest.raises(HandfarmError, match=r"finder\.onnx: this is missing or damaged"):
        Networks.load(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_a_graph_may_hold_the_word_location(tmp_path):
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    model = onnx.load(SHIPPED / "finder.onnx")
    model.graph.node[0].name = model.doc_string = "location"
    model.metadata_props.add(key="location", value="the lab")
    onnx.save(model, tmp_path / "finder.onnx")
    assert b"location" in Networks.load(tmp_path).finder


def test_threads_share_a_session_and_a_batch_changes_no_answer():
    networks, side = Networks.load(), HAND_CUBE.pixels
    crops = np.random.default_rng(0).integers(0, 256, (20, side, side), np.uint8)

    def joints(some):
        turns = np.tile(np.eye(3), (len(some), 1, 1))
        return networks.read(some, np.zeros((len(some), 3)), turns).joints

    with ThreadPoolExecutor(4) as pool:
        singly = np.concatenate(list(pool.map(joints, crops[:, None])))
    np.testing.assert_allclose(singly, joints(crops), atol=0.01)
