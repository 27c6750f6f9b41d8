import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tastemap.ranking.attribute_index import NO_VALUES

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 19.99, 20.0])


@given(
    st.lists(st.dictionaries(st.integers(1, 300), NUMBERS | st.just(np.nan)), max_size=4), NUMBERS
)
def test_ranks_answer_a_range_as_the_values_would_after_any_edits(edits, bound):
    values = np.append(
        np.nan, np.arange(250.0)
    )  # the edits take it past one byte's worth of levels
    ordered = NO_VALUES.with_values(np.arange(len(values)), values, len(values))
    for edit in edits:
        values = np.pad(
            values, (0, max(max(edit, default=0) + 1 - len(values), 0)), constant_values=np.nan
        )
        values[[*edit]] = [*edit.values()]
        ordered = ordered.with_values([*edit], values[[*edit]], len(values))
    assert (ordered.at_least(bound) == (values >= bound)).all()
    assert (ordered.at_most(bound) == (values <= bound)).all()
