import numpy as np
import pytest

from alchemy_core.utils.arrays import keyed


@pytest.mark.parametrize("count", [1, 2, 7, 63, 64, 65, 1000])
def test_one_key_permutes_as_that_key_does_for_each_number(count):
    numbers = np.arange(count).repeat(2)
    key = keyed.key("test", count)
    permuted = keyed.permuted(numbers, count, key)
    assert sorted(permuted) == numbers.tolist()
    assert permuted.tolist() == keyed.permuted(numbers, count, np.full(len(numbers), key, np.uint64)).tolist()
