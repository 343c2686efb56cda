import pytest

from routing.tables import LabelError, match_label

NOUL = ["true", "false"]
SCORE = ["0", "1", "2"]


@pytest.mark.parametrize(
    ("cell", "labels", "label"),
    [
        ("TRUE", NOUL, "true"),
        ("FALSCH", NOUL, "false"),
        ("Yes", NOUL, "true"),
        ("0.0", NOUL, "false"),
        ("1.0", SCORE, "1"),
        ("2,00", SCORE, "2"),
        ("7", ["007", "008"], "007"),
        ("'-1", ["-1", "1"], "-1"),
        (" Card\u00a0Arrival. ", ["card_arrival", "other"], "card_arrival"),
        ("cafe\u0301", ["café", "cafe"], "café"),
        ("us ", ["US", "us"], "us"),
        ("3.10", ["3.1", "3.10"], "3.10"),
    ],
)
def test_a_respelled_label_is_recognised(cell, labels, label):
    assert match_label(cell, labels) == label


@pytest.mark.parametrize(
    ("cell", "labels", "cause"),
    [
        ("Us", ["US", "us"], "could mean 'US' or 'us'"),
        ("7", ["07", "007"], "could mean"),
        ("1.5", SCORE, "not one of the labels"),
        ("1,000", ["1", "1000"], "not one of the labels"),
        ("yes", ["true", "false", "unsure"], "not one of the labels"),
        (["true"], NOUL, "must be text"),
    ],
)
def test_an_unknown_or_ambiguous_label_is_refused(cell, labels, cause):
    with pytest.raises(LabelError, match=cause):
        match_label(cell, labels)
