import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routing.gateway.answers import choice_confidence, on_its_side, score_confidence


@settings(derandomize=True, deadline=None)
@given(yes=st.floats(0, 1), is_yes=st.booleans(), cutoff=st.floats(1e-9, 1 - 1e-9))
def test_noul_lies_on_the_labels_side_and_moves_no_further_than_it_must(yes, is_yes, cutoff):
    noul = on_its_side(yes, is_yes, cutoff)

    assert 0 <= noul <= 1
    assert (noul >= cutoff) == is_yes
    assert noul == (yes if (yes >= cutoff) == is_yes else pytest.approx(cutoff, abs=2e-6))


@pytest.mark.parametrize(
    ("p", "choice", "score"),
    [
        ([0.8, 0.2], 0.6, 0.6),
        ([0.0, 0.0, 1.0], 1, 1),
        ([0.25] * 4, 0, 0),
        ([0.7, 0.3, 0.0], 0.55, 0.55),
        ([0.7, 0.0, 0.3], 0.55, 0.1),
    ],
)
def test_confidence_counts_a_distant_level_against_a_score_only(p, choice, score):
    assert (choice_confidence(p), score_confidence(p)) == (choice, score)
