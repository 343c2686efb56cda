import gzip
import json

import pytest

from routing.tables import TableError
from routing.tables.traffic import TrafficRow, read_traffic

SCORE = {"type": "score", "instructions": "How bad?", "criteria": ["fine", "bad"]}


@pytest.fixture
def read(tmp_path):
    def read(content, *, question=None, **columns):
        if question is not None:
            (tmp_path / "week.1.json").write_text(json.dumps({"question": question}))
        path = tmp_path / "week.1.csv.gz"
        path.write_bytes(gzip.compress(content.encode()))
        return read_traffic(path, **columns)

    return read


def test_the_question_beside_the_file_decides_which_labels_are_good(read):
    traffic = read(
        "text;teacher;teacher_p;gold\na;1.0;0,75;0\nb;0;NA;\nc;2;;\nd;1;75;\ne;1;50%;1\n",
        question=SCORE,
    )

    assert traffic.question == SCORE
    assert traffic.rows == [
        TrafficRow("a", "1", 0.75, "0", line=2),
        TrafficRow("b", "0", None, None, line=3),
        TrafficRow("e", "1", 0.5, "1", line=6),
    ]
    assert list(map(str, traffic.rejected)) == [
        "Line 4: '2' is not one of the labels.",
        "Line 5: teacher_p is '75', not a number from 0 to 1.",
    ]


def test_true_and_false_make_a_noul(read):
    traffic = read("text,teacher,gold\na,TRUE,1\nb,False,0\n")

    assert traffic.question["type"] == "noul"
    assert [(row.teacher, row.gold) for row in traffic.rows] == [("true",) * 2, ("false",) * 2]


def test_other_labels_make_a_choice_in_their_commonest_spelling(read):
    traffic = read(
        "body,model,truth\na,Sales,sales\nb,sales.,3.1\nc,sales,3.10\n",
        text="body",
        teacher="model",
        gold="truth",
    )

    assert traffic.question["type"] == "choice"
    assert list(traffic.question["criteria"]) == ["3.1", "3.10", "sales"]
    assert {row.teacher for row in traffic.rows} == {"sales"}


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("text,teacher\n", {}, "no usable row"),
        ("text,teacher\na,x\n", {}, "2 to 255 different labels"),
        ("text,teacher\n" + "".join(f"a,x{n}\n" for n in range(256)), {}, "has 256"),
        ("text,teacher\na,x\nb,y\n", {"gold": "truth"}, "no column named 'truth'"),
        ("text,teacher\na,x\n", {"question": SCORE}, "No row has a label.*Line 2"),
        ("text,teacher\na,x\n", {"question": {"type": "choice"}}, r"week\.1\.json must be"),
    ],
    ids=range(6),
)
def test_traffic_that_cannot_be_replayed_says_why(read, content, options, cause):
    with pytest.raises(TableError, match=cause):
        read(content, **options)
