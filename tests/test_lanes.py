"""Each lane operation equals NumPy, in its generic form and in its form for ARM."""

from unittest.mock import patch

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simnet._engine.kernels import lanes, selection
from simnet._engine.kernels.jit import kernel

WORDS = np.array([0, 1, 2**63, 2**64 - 1, 0x8040201008040201, 0x0123456789ABCDEF], np.uint64)


@pytest.fixture(params=[False, True], ids=["generic", "arm"])
def compiled(request):
    """Both forms are plain LLVM code, so both run on any processor. Neither is cached."""
    with patch.object(lanes, "_IS_ARM", request.param):
        yield numba.njit


def bits_of(word):
    return (word >> np.arange(64, dtype=np.uint64)) & 1 == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_adding_where_bits_are_set(compiled, dtype):
    @compiled
    def add(values, word):
        lanes.store(values, 0, lanes.add_where(lanes.load(values, 0), word, 3))

    for word in WORDS:
        values = np.arange(64, dtype=dtype)
        add(values, word)
        np.testing.assert_array_equal(values, np.arange(64) + 3 * bits_of(word))


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, np.float32, np.float64])
def test_comparing(compiled, dtype):
    @compiled
    def compare(first, second):
        reached = lanes.at_least(lanes.load(first, 0), 40_000)
        lanes.store(second, 0, lanes.larger(lanes.load(first, 0), lanes.load(second, 0)))
        return reached

    for word in WORDS:
        first = np.where(bits_of(word), 40_000 + np.arange(64), np.arange(64)).astype(dtype)
        second = np.full(64, 30, dtype)
        assert compare(first, second) == word
        np.testing.assert_array_equal(second, np.maximum(first, 30))


def test_widening_and_finding_what_is_not_zero(compiled):
    @compiled
    def widen(small, scales, doubles):
        lanes.store(scales, 0, lanes.times(lanes.load(small, 0), lanes.load(scales, 0)))
        lanes.store(doubles, 0, lanes.widen(lanes.load(small, 0)))
        return lanes.nonzero(lanes.load(doubles, 0))

    for word in WORDS:
        small = (bits_of(word) * np.arange(192, 256)).astype(np.uint8)
        scales = np.arange(100, 164, dtype=np.uint16)
        doubles = np.empty(64)
        assert widen(small, scales, doubles) == word
        np.testing.assert_array_equal(doubles, small)
        np.testing.assert_array_equal(scales, small * np.arange(100, 164))


@kernel
def cut_and_ties(keys, count, k):
    return selection.cut_and_ties(keys, count, k)


@given(
    st.lists(st.integers(0, 3) | st.integers(0, 2**62), min_size=1, max_size=200),
    st.integers(1, 200),
)
def test_a_cut_keeps_the_best_keys(keys, k):
    padded = np.array(keys + [2**62] * 64)
    cut, ties = cut_and_ties(padded, len(keys), k)
    kept = [key for key in keys if key > cut] + [key for key in keys if key == cut][:ties]
    assert sorted(kept) == sorted(keys)[-k:]
