"""Which case a person gets next.

The rules are SQL because every verdict runs them, and building them with the ORM took a quarter
of that request. Each lane reads one index in order and stops at its first match.
"""

from django.db.models import Exists, OuterRef
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.rows import select
from review import admission
from review.models import Item, Lease
from routing.routes import Route

# A lease that takes up one of the places in the item's present round. Takes the time now.
TAKEN = """
    lease.ruling = (review_item.state = 'with_lead')
    AND (lease.state = 'answered' OR lease.state = 'held' AND lease.expires_at > %s)
"""
# Not kept for another person, with a place left, and with no twin that people have begun on.
FREE = f"""
    (assignee_id IS NULL OR assignee_id = %s)
    AND CASE state WHEN 'with_lead' THEN 1 ELSE needed END > (
        SELECT COUNT(*) FROM review_lease lease WHERE lease.item_id = review_item.id AND {TAKEN}
    )
    AND NOT EXISTS (
        SELECT 1 FROM review_lease lease
        WHERE lease.digest = review_item.digest AND lease.item_id <> review_item.id AND {TAKEN}
        AND EXISTS (
            SELECT 1 FROM review_item twin WHERE twin.id = lease.item_id
            AND twin.question_id = review_item.question_id
            AND twin.state IN ('with_lead', review_item.state)
        )
    )
"""
# The person has not answered it, nor skipped it or a twin. Leads may rule where they could not
# tell, but never on their own label. `+ 0` keeps planners off the indexes by person and question.
UNTRIED = """
    NOT EXISTS (
        SELECT 1 FROM review_lease lease LEFT JOIN review_verdict said ON said.lease_id = lease.id
        WHERE lease.digest = review_item.digest AND lease.person_id + 0 = %s
        AND lease.question_id + 0 = review_item.question_id
        AND (
            lease.state = 'skipped' AND lease.expires_at > %s
            OR lease.state = 'answered' AND lease.item_id = review_item.id
            AND (review_item.state = 'open' OR said.label <> '')
        )
    )
"""
HANDED_OVER = "assignee_id IS NOT NULL ORDER BY turn_at"
SAMPLE = "sampled ORDER BY case_id"
WAITING = "kind = 'waiting' ORDER BY turn_at"
FOLLOW_UPS = "kind = 'follow_up' ORDER BY turn_at"


def choose_item(route: Route, person: User, *, ruling: bool) -> Item | None:
    """Callers who wait come first, but for the turns that chance gives to gold and the sample."""
    spec, now = route.policy.review, timezone.now()
    draw = 1.0 if ruling else admission.draws.random()
    sample_first = 0 <= draw - spec.gold_share < spec.sample_share
    state = Item.State.WITH_LEAD if ruling else Item.State.OPEN
    params = (route.question.pk, state.value, person.pk, now, now, person.pk, now)
    lanes = (SAMPLE, WAITING) if sample_first else (WAITING, SAMPLE)
    for lane in (HANDED_OVER, *lanes, FOLLOW_UPS):
        clause = f"question_id = %s AND state = %s AND {FREE} AND {UNTRIED} AND {lane} LIMIT 1"
        for item in select(Item, clause, *params):
            # Gold comes only among real work, or it would be all that an empty queue served.
            return (draw < spec.gold_share and _unseen_gold(route, person)) or item
    return None


def has_place(lease: Lease) -> bool:
    """Say whether a lease that has lapsed could be given again."""
    now = timezone.now()
    return bool(select(Item, f"id = %s AND {FREE}", lease.item_id, lease.person_id, now, now))


def _unseen_gold(route: Route, person: User) -> Item | None:
    gold = Item.objects.filter(
        question=route.question, state=Item.State.GOLD, gold_label__in=route.labels
    )
    seen = Lease.objects.filter(digest=OuterRef("digest"), person=person)
    return gold.exclude(Exists(seen)).order_by("case_id").first()
