import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from ipos import arrays
from ipos.errors import DamagedFile

SHAPES = hnp.array_shapes(min_dims=0, min_side=0)
ARRAYS = st.dictionaries(st.text(), hnp.arrays(st.sampled_from(["u1", "i8", "f2", "?"]), SHAPES), max_size=4)


@given(ARRAYS, st.lists(st.text()), st.booleans())
def test_what_is_saved_comes_back(tmp_path_factory, stored, meta, mapped):
    path = tmp_path_factory.getbasetemp() / "round-trip.arrays"
    arrays.save(path, {name: array.T for name, array in stored.items()}, meta)
    loaded, loaded_meta = arrays.load(path, mapped=mapped)
    assert (list(loaded), loaded_meta) == (list(stored), meta)
    for name, array in stored.items():
        np.testing.assert_array_equal(loaded[name], array.T, strict=True)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "part.arrays"
    arrays.save(path, {"a": np.arange(9)})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(DamagedFile, match=r"part\.arrays"):
            arrays.load(path)
