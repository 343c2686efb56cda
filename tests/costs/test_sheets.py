import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jevsite.errors import Refused
from routing.specs.policy import CostSpec
from routing.whatif.sheets import Rule, matrix_fields, read_sheet, rules_of, write_sheet

LABELS = ["fraud", "Fraud", "-1", "=cmd()", "a, b", "café"]
costs = st.floats(0, 1e12)
cells = st.dictionaries(st.sampled_from(LABELS), costs)
per_label = st.builds(
    CostSpec,
    mistake=costs,
    missing=cells,
    exceptions=st.dictionaries(st.sampled_from(LABELS), cells),
)
own_actions = st.builds(
    CostSpec, actions=st.dictionaries(st.sampled_from([*LABELS, "+merge"]), cells, min_size=1)
)


def read(tmp_path, content, **options):
    (path := tmp_path / "costs.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_sheet(path, LABELS, **options)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(spec=per_label | own_actions)
def test_an_exported_matrix_imports_as_the_same_matrix(tmp_path, spec):
    rules = read(tmp_path, "".join(write_sheet(rules_of(spec, LABELS))))

    before, after = spec.build(LABELS), CostSpec(**matrix_fields(rules, LABELS)).build(LABELS)

    assert before.actions == after.actions
    assert np.array_equal(before.matrix, after.matrix)


def test_a_european_spreadsheet_is_read_once_its_encoding_and_mark_are_named(tmp_path):
    content = "Action;True label;Cost\r\n;;1,5\r\n;café;1.200,50 €\r\n".encode("windows-1252")
    with pytest.raises(Refused, match="Line 3 is not UTF-8"):
        read(tmp_path, content)
    with pytest.raises(Refused, match=r"Line 2: '1,5' is not a cost .* other mark"):
        read(tmp_path, content, encoding="windows-1252")

    rules = read(tmp_path, content, encoding="windows-1252", decimal_mark=",")

    assert rules == [Rule("", "", 1.5), Rule("", "café", 1200.5)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (",,-1", "Line 2: '-1' is not a cost"),
        (",,nan", "Line 2: 'nan' is not a cost"),
        (",,1\n,typo,2", "Line 3: 'typo' is not one of the labels"),
        (",,1\nmerge,fraud,2", "Line 3: 'merge' is not one of the labels"),
        (",,1\n,fraud,", "Line 3: Column 'cost' is empty"),
        (",,1\n,fraud,2\n,fraud,3", "two different costs"),
        (",fraud,2", "Give the default cost"),
        ("merge,,2\nreject,fraud,1", "needs a true label"),
        ("merge,fraud,2\nMERGE,café,1", "Line 3: 'MERGE' is also spelt 'merge'"),
        ("", "no rules"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(Refused, match=cause):
        matrix_fields(read(tmp_path, f"action,true_label,cost\n{rows}\n"), LABELS)


def test_a_misnamed_column_is_not_taken_for_a_blank_one(tmp_path):
    with pytest.raises(Refused, match="no column named 'action'"):
        read(tmp_path, "what,true_label,cost\n,,1\ncafé,fraud,9\n")
