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


def test_the_quick_key_of_a_number_is_its_key():
    assert [keyed.key_of_number(number) for number in (0, 7, 10**30)] == [keyed.key(0), keyed.key(7), keyed.key(10**30)]
