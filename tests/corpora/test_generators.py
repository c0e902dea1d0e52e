import numpy as np
import pytest

from rcode_corpora import generators


@pytest.mark.parametrize("generator", generators.GENERATORS.values())
def test_a_seed_fixes_the_values(generator):
    values = generator(20_000, seed=1)
    assert np.array_equal(values, generator(20_000, seed=1))
    assert not np.array_equal(values, generator(20_000, seed=2))


@pytest.mark.parametrize("generator", generators.GENERATORS.values())
@pytest.mark.parametrize("size", [1, 100, 12_345])
def test_any_size_gives_about_that_many_whole_numbers(generator, size):
    values = generator(size)
    assert values.size == pytest.approx(size, rel=0.05, abs=15)
    assert values.dtype.kind in "biu"
    assert values.flags.c_contiguous


def test_the_promised_structure_is_there():
    contacts = generators.contacts(10_000)
    assert np.array_equal(contacts, contacts.T)
    assert {-1, -2} < set(generators.detector_frame(100_000).flat)
    assert not (generators.lattice(1000, step=5) % 5).any()
    assert generators.poisson(100_000, mean=1e6).mean() == pytest.approx(1e6, rel=1e-4)
