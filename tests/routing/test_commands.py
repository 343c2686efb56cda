import io

import pytest
from django.core.management import CommandError, call_command

from jevsite.accounts.keys import find_key
from jevsite.errors import Conflict
from routing.configuring.policies import publish_policy
from routing.models import Change, Policy, Question, Teacher
from routing.specs.policy import PolicySpec
from tests.servers import Site

pytestmark = pytest.mark.django_db(transaction=True)

TOML = """
[teachers.main]
kind = "jev"
base_url = "http://127.0.0.1:9"
api_key_env = "JEVSITE_TEACHER_MAIN"
training_permitted = true

[questions.queue]
type = "choice"
instructions = "Which team?"
criteria = { billing = "Charges", technical = "Faults" }
teachers = ["main"]
target_agreement = 0.98
costs = { review = 2, missing = { billing = 9 } }
"""


def run(*words):
    call_command(*words, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.fixture
def apply(tmp_path):
    def apply(text, *flags):
        (path := tmp_path / "site.toml").write_text(text, encoding="utf-8")
        return run("apply", str(path), *flags)

    return apply


def test_applying_twice_changes_nothing_and_a_new_cost_is_a_new_version(apply):
    apply("\ufeff" + TOML)
    assert apply(TOML) == "Nothing changed.\n"
    apply(TOML.replace("review = 2", "review = 3"))
    assert [p.spec.costs.review for p in Policy.objects.order_by("version")] == [2, 3]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("target_agreement", "target_agrement", "queue.target_agrement: unknown key"),
        ("[teachers.main]", "[teacher.main]", "teacher: unknown key"),
        ("0.98", "98", "target_agreement"),
        ("0.98", "nan", "not finite"),
        ("0.98", "false", "only when max_error"),
        ("0.98", "0.98 0.99", "line 13"),
        ('["main"]', '["other"]', "no teacher named 'other'"),
        ("training_permitted = true", "", "training_permitted must be stated"),
        ("JEVSITE_TEACHER_MAIN", "DATABASE_URL", "starts with JEVSITE_TEACHER_"),
        ("http://127", "http://me:secret@127", "no credentials"),
        ("http://127", "127", "base_url"),
        ("billing = 9", "biling = 9", "'biling', which is not a label"),
        ("review = 2", "review = -2", "costs.review"),
        (', technical = "Faults"', "", "2 to 255 options"),
        ("Which team?", "Which\\u0000", "NUL"),
        ('"Which team?"', "2027-01-02", "instructions"),
        ("questions.queue", 'questions."a b"', "a b"),
    ],
)
def test_a_bad_file_names_its_cause_and_writes_nothing(apply, right, wrong, cause):
    with pytest.raises(CommandError, match=cause):
        apply(TOML.replace(right, wrong))
    assert not any(table.objects.exists() for table in (Teacher, Question, Change))


def test_a_change_made_in_the_site_is_overwritten_only_by_force(apply, person):
    apply(TOML)
    spec = PolicySpec(teachers=["main"], target_agreement=0.95)
    publish_policy(question_id=Question.objects.get().pk, spec=spec, by=person("admin"))

    with pytest.raises(CommandError, match="--force"):
        apply(TOML)
    assert Question.objects.get().policy.spec.target_agreement == 0.95

    apply(TOML, "--force")
    assert Question.objects.get().policy.spec.target_agreement == 0.98


def test_publishing_over_an_unseen_version_is_a_conflict(apply):
    apply(TOML)
    apply(TOML.replace("0.98", "0.97"))
    with pytest.raises(Conflict, match="version 2"):
        publish_policy(
            question_id=Question.objects.get().pk, spec=PolicySpec(teachers=[]), by="x", based_on=1
        )


def test_a_key_is_the_last_word_printed():
    key = run("createkey", "shop", "--question", "queue").split()[-1]
    assert find_key(key).questions == ["queue"]
    with pytest.raises(CommandError, match="exists"):
        run("createkey", "shop")


@pytest.mark.parametrize("command", [["demo"], ["replay", "log.csv"]])
def test_throwaway_commands_refuse_a_real_store(command):
    with pytest.raises(CommandError, match="temporary store"):
        run(*command)


def test_a_malformed_setting_stops_start_up(tmp_path):
    done = Site(tmp_path, JEVSITE_DEBUG="maybe").run("check", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("JEVSITE_DEBUG: ")


def test_the_migrations_match_the_models():
    assert "No changes" in run("makemigrations", "--check", "--dry-run")
