import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy import stats
from support.plain import plainly

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.crop import CENTRE, EMPTY, HAND_CUBE
from handfarm.recognize.finders.network.channels import UNITS, ZERO, channels_of
from handfarm.recognize.finders.network.networks import SHIPPED, Networks
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler
from handfarm.train.features.framing import TIGHT_SHARE, Framing, draw_windows
from handfarm.train.learn import examples as ex
from handfarm.train.learn.calibration import thresholds_from
from handfarm.train.learn.export import to_onnx
from handfarm.train.learn.muon import Muon
from handfarm.train.learn.networks import TRUNKS, Descriptor, Finder
from handfarm.train.learn.rounding import STEPS, rounded
from handfarm.train.learn.run import learn
from handfarm.train.learn.trainer import Trainer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def made():
    return ex.make_examples(load_recipe("free"), 0, 0)


def test_joint_targets_lie_on_the_hand_in_the_crop():
    bare = dict.fromkeys(("body", "wall", "desk", "clutter"), 0)
    recipe = Recipe.from_dict({"free": True, "sensor": {"model": "ideal"}, "scene": bare})
    crops, targets = ex.make_examples(recipe, 0, 0)[:2]
    shown = np.flatnonzero(targets[:, ex.PRESENT])
    joints = targets[shown, ex.JOINTS].reshape(-1, 21, 3)
    x, y = np.rint(joints[..., :2] * 96 / HAND_CUBE.side_mm + 47.5).clip(0, 95).astype(int).T
    codes = crops[shown, y, x].astype(float)
    under_skin = joints[..., 2].T - (CENTRE - codes) * HAND_CUBE.side_mm / 254
    assert np.mean(codes > EMPTY) > 0.85
    assert 5 < np.median(under_skin[codes > EMPTY]) < 25


@pytest.mark.parametrize("pixels", [32, 96])
def test_recognition_makes_the_channels_that_training_does(pixels):
    random = np.random.default_rng(pixels)
    smooth = random.integers(-12, 13, (5, pixels, pixels)).cumsum(axis=2) + CENTRE
    crops = (
        np.where(random.random(smooth.shape) < 0.2, smooth % 3, smooth).clip(0, 255).astype("u1")
    )
    wanted = torch.nn.functional.pad(Finder().channels(torch.from_numpy(crops)), [1] * 4)
    ours = channels_of(crops).reshape(5, pixels + 2, pixels + 2, 4).astype(float)
    assert np.allclose((ours - ZERO) / UNITS, wanted.permute(0, 2, 3, 1), atol=1e-6)


@pytest.mark.parametrize("size", TRUNKS)
def test_before_quantising_onnx_answers_as_pytorch_does(made, size):
    torch.manual_seed(0)
    network, crops = Descriptor(size).eval(), made.hand_crops[:3]
    exported = Networks(b"", to_onnx(network, made.hand_crops, quantised=False))
    readings = exported.read(crops, np.zeros((3, 3)), np.tile(np.eye(3), (3, 1, 1)))
    with torch.no_grad():
        outputs = dict(zip(network.OUTPUTS, network(torch.from_numpy(crops)), strict=True))
    assert readings.joints == pytest.approx(outputs["joints"].numpy(), abs=0.05)
    assert readings.shape == pytest.approx(outputs["shape"].numpy(), abs=0.01)


def test_the_shipped_descriptor_answers_as_its_checkpoint_does():
    made, draws = (
        Sampler(Recipe.from_dict(plainly({"free": True}))).draw(range(1024)),
        Draws.of(0, range(1024)),
    )
    joints = made.hands[0].joints
    framing = Framing.draw(
        draws, draw_windows(draws, made.lenses, joints, TIGHT_SHARE), joints, True
    )
    network, (crops, turns) = Descriptor("large").eval(), framing.crops(made.depth, made.lenses)
    network.load_state_dict(torch.load(SHIPPED / "checkpoint.pt", map_location="cpu")[0])
    readings = Networks.load().read(crops, np.zeros((1024, 3)), np.tile(np.eye(3), (1024, 1, 1)))
    with torch.no_grad():
        exact = network(torch.from_numpy(crops))[2].numpy()
    assert np.linalg.norm(readings.joints - exact, axis=2).mean() < 1.5
    wanted = (joints - framing.centres[:, None]) @ turns * framing.zooms[:, None]
    assert np.linalg.norm(readings.joints - wanted, axis=2).mean() < 9


def test_the_runtime_keeps_a_trunk_in_8_bits_from_its_first_layer_to_its_last(made, tmp_path):
    def steps(graph):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(path := tmp_path / "optimised.onnx")
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        counts = Counter(node.op_type for node in onnx.load(path).graph.node)
        return [counts[kind] for kind in ("QuantizeLinear", "QLinearConv", "QGemm")]

    assert steps(to_onnx(Finder(), made.search_crops)) == [0, 5, 1]
    assert steps(Networks.load().descriptor) == [0, 13, 2]


def test_a_network_whose_output_hardly_varies_is_exported(made):
    torch.manual_seed(0)
    network, crops = Finder(), made.search_crops[:64]
    torch.nn.init.constant_(network.head.bias, 1)
    network.head.weight.data *= 1e-6
    exported = Networks(to_onnx(network, crops), b"")
    odds, _ = exported.search(crops, np.zeros((64, 3)), np.tile(np.eye(3), (64, 1, 1)))
    assert odds == pytest.approx(1, abs=1e-3)


def test_muon_steps_as_pytorchs_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(8, 24)) for _ in range(2))
    ours.grad = torch.randn(8, 24)
    theirs.grad = ours.grad.clone()
    Muon([ours], torch.tensor(1.0)).step()
    torch.optim.Muon([theirs], 1.0, adjust_lr_fn="match_rms_adamw").step()
    assert ours.data.numpy() == pytest.approx(theirs.data.numpy(), abs=0.03)


def test_a_network_learns_its_examples(made):
    torch.manual_seed(0)
    crops, targets = torch.from_numpy(made.search_crops), torch.from_numpy(made.search_targets)
    trainer = Trainer(Finder(), "cpu", 64, len(crops))
    trainer.add(made.search_crops, made.search_targets)
    before = trainer.network.loss(crops, targets)[0].item()
    for _ in range(100):
        trainer.step(3e-3)
    assert trainer.network.loss(crops, targets)[0].item() < 0.6 * before


def test_an_interrupted_run_resumes_and_a_finished_one_goes_on(tmp_path):
    first = learn(tmp_path, minutes=0.01, from_scratch=True, seed=3, jobs=1)
    first["stages"][0]["minutes"] = first["stages"][0]["seconds"] / 60 + 0.01
    (tmp_path / "networks.json").write_text(json.dumps(first))
    (stage,) = learn(tmp_path, minutes=99, jobs=1)["stages"]
    assert stage["seed"] == 3 and stage["seen"] > first["stages"][0]["seen"]
    steps = torch.load(tmp_path / "checkpoint.pt")[0]["vector.1.num_batches_tracked"]
    assert steps * 384 == stage["seen"] or torch.cuda.is_available()
    assert len(learn(tmp_path, minutes=0.01, jobs=1)["stages"]) == 2
    assert Networks.load(tmp_path).descriptor


def test_a_folder_of_other_things_is_refused(tmp_path):
    (tmp_path / "finder.onnx").write_text("mine")
    with pytest.raises(HandfarmError, match="not a run"):
        learn(tmp_path)


def test_tuning_a_run_of_format_1_keeps_what_it_knew(tmp_path, made):
    record = json.loads((SHIPPED / "networks.json").read_text())
    del record["thresholds"]
    (tmp_path / "networks.json").write_text(json.dumps(record | {"version": 1}))
    descriptor, finder = torch.load(SHIPPED / "checkpoint.pt", map_location="cpu")
    older = {name: values for name, values in descriptor.items() if not name.startswith("state.")}
    torch.save([older, finder], tmp_path / "checkpoint.pt")
    assert learn(tmp_path, minutes=0.05, jobs=1)["version"] == 2

    def error(networks):
        crops, wanted = made.hand_crops[:256], made.hand_targets[:256, ex.JOINTS]
        read = networks.read(crops, np.zeros((256, 3)), np.tile(np.eye(3), (256, 1, 1)))
        return np.linalg.norm(read.joints - wanted.reshape(-1, 21, 3), axis=2).mean()

    assert error(Networks.load(tmp_path)) < 1.05 * error(Networks.load())


def test_thresholds_let_through_their_share_of_false_hands():
    random, frames = np.random.default_rng(0), 20_000

    def trials(look, apart, odds, presence):
        columns = look, random.normal(odds, 2, frames), apart, random.normal(presence, 2, frames)
        return np.column_stack(np.broadcast_arrays(*columns, random.normal(-5, 2, frames), 0))

    rows = [trials(0, 10, 3, 0), trials(1, 10, 4, 12), trials(1, 500, -3, 0)]
    found = thresholds_from(np.vstack(rows), frames)
    quantile = stats.norm(0, 2).ppf
    assert found.look == pytest.approx(3 + quantile(0.004), abs=0.3)
    assert found.likely == pytest.approx(-3 + quantile(0.85), abs=0.1)
    assert found.hand == pytest.approx(quantile(1 - 0.01 / 0.15), abs=0.4)
    assert found.further_together == pytest.approx(-3 + 2**0.5 * quantile(0.997), abs=0.4)
    assert found.holding == pytest.approx(-5 + quantile(0.99), abs=0.2)


def test_rounding_keeps_to_the_steps_and_moves_the_outputs_less_than_the_nearest_steps_do():
    torch.manual_seed(0)
    weights, mixing = torch.randn(16, 60), torch.randn(10, 60)
    inputs, unseen = torch.relu(torch.randn(2, 500, 10) @ mixing + 1)
    steps = weights.abs().amax(dim=1, keepdim=True) / STEPS
    ours, nearest = rounded(weights, inputs), (weights / steps).round() * steps
    assert ours / steps == pytest.approx((ours / steps).round(), abs=1e-3)
    assert (ours / steps).abs().amax(dim=1) == pytest.approx(torch.full((16,), STEPS), abs=1e-3)
    assert (unseen @ (ours - weights).T).norm() < 0.6 * (unseen @ (nearest - weights).T).norm()
