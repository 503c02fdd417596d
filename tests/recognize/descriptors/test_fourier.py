import numpy as np
import pytest
from numpy.testing import assert_allclose

from handfarm.recognize.descriptors.fourier import coefficients, normalised, silhouette_vector


def blob(seed):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    radii = np.random.default_rng(seed).uniform(0.7, 1.3, (40, 1))
    return radii * np.column_stack([2 * np.cos(angles), np.sin(angles)])


def test_a_square_has_its_closed_form():
    series = coefficients(np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]]), 6)
    # Each coordinate is a triangle wave.
    odd = 8 / np.pi**2 / np.arange(1, 7) ** 2 * [1, 0, 1, 0, 1, 0]
    assert_allclose(
        series, [np.diag([a, a * (-1) ** (n // 2)]) for n, a in enumerate(odd)], atol=1e-12
    )


@pytest.mark.parametrize("seed", range(4))
def test_coefficients_are_the_fft_of_the_evenly_walked_outline(seed):
    closed = np.vstack([blob(seed), blob(seed)[:1]])
    walked = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    places = np.linspace(0, walked[-1], 20_000, endpoint=False)
    spectrum = (
        np.fft.rfft([np.interp(places, walked, axis) for axis in closed.T])[:, 1:11].T / 10_000
    )
    assert_allclose(
        coefficients(blob(seed), 10), np.dstack([spectrum.real, -spectrum.imag]), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(8))
def test_normalised_ones_ignore_place_size_rotation_and_start(seed):
    random, way = np.random.default_rng(seed), np.array([1.0, 0])
    angle = random.uniform(0, 7)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    moved = np.roll(blob(seed), random.integers(40), axis=0) @ turn.T * random.uniform(1, 50) + 9
    first = normalised(coefficients(blob(seed), 12), way)
    assert_allclose(normalised(coefficients(moved, 12), turn @ way), first, atol=1e-9)
    assert_allclose(first[0].ravel()[:3], [1, 0, 0], atol=1e-9)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (1, 30)])
def test_a_silhouette_with_no_area_gives_finite_numbers(shape):
    mask = np.zeros((96, 96), bool)
    mask[9 : 9 + shape[0], 9 : 9 + shape[1]] = True
    assert np.isfinite(silhouette_vector(mask, np.array([0.0, 1]), 5)).all()
