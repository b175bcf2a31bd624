from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from ipos.state_token import seal, unseal


class State(BaseModel):
    numbers: list[int]


@given(st.lists(st.integers(0, 999)), st.integers(0), st.text(max_size=3), st.integers(0, 3))
def test_a_state_comes_back_whole_or_not_at_all(numbers, at, typed, lost):
    state = State(numbers=numbers)
    text = seal(state)
    at %= len(text)
    assert unseal(State, text) == state
    assert unseal(State, text[:at] + typed + text[at + lost :]) in (state, None)


def test_a_state_that_unpacks_to_megabytes_is_dropped():
    assert unseal(State, seal(State(numbers=[0] * 500_000))) is None
