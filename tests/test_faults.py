"""A short run of `benchmarks.faults`, and proof that its checks can fail."""

import sys

import pytest

from benchmarks.faults import Rig

COPIED = "case_id, label, action, probabilities, shortlist, source, reason, policy_version"
DAMAGE = {
    "cases not decided": f"UPDATE routing_case SET public_id = '{0:032}' WHERE external_id = '0'",
    "cases decided twice": f"""
        INSERT INTO routing_decision ({COPIED}, teacher_model, created_at, number)
        SELECT {COPIED}, teacher_model, created_at, 99 FROM routing_decision
        WHERE source = 'student' LIMIT 1""",
    "decisions changed": "UPDATE routing_decision SET label = 'other' WHERE source = 'student'",
    "cases stored twice": "UPDATE routing_case SET external_id = '1' WHERE external_id = '2'",
    "verdicts lost": "UPDATE review_verdict SET label = 'other'",
    "jobs left undone": "UPDATE routing_loop SET due_at = CURRENT_TIMESTAMP",
}


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_nothing_acknowledged_is_lost_to_any_fault_and_a_loss_would_show(cluster):
    with Rig() as rig:
        rig.start(cluster=cluster, short_leases=True)
        assert rig.survive(seconds=0) == {}

        # Or the site would mend some of the damage.
        (rig.worker or rig.web).stop()
        for problem, statement in DAMAGE.items():
            assert problem not in rig.problems()
            rig.site.query(statement)
            assert problem in rig.problems()

        rig.events += [event | {"id": f"{event['id']} again"} for event in rig.events]
        assert "cases announced as two events" in rig.problems()
        rig.events.clear()
        assert rig.problems()["webhooks missing"] == len(rig.service.acknowledged)
