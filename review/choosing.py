"""Which case a person gets next.

The rules are SQL because every verdict runs them, and building them with the ORM took a quarter
of that request. Each lane reads one index in order and stops at its first match.
"""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.rows import select
from review import admission
from review.models import Item, Lease
from routing.routes import Route

# For this long, a person who was shown a model's answer to an input cannot judge it blind.
HINT_LASTS = timedelta(days=1)

# A lease that takes up one of the places in the item's present round. Takes the time now.
TAKEN = """
    lease.ruling = (review_item.state = 'with_lead')
    AND (lease.state = 'answered' OR lease.state = 'held' AND lease.expires_at > %s)
"""
PLACES_TAKEN = f"""
    (SELECT COUNT(*) FROM review_lease lease WHERE lease.item_id = review_item.id AND {TAKEN})
"""
# Not kept for another person, with a place left, and with no twin that people have begun on,
# unless they have begun on this one too: the two would wait for each other.
FREE = f"""
    (assignee_id IS NULL OR assignee_id = %s)
    AND CASE state WHEN 'with_lead' THEN 1 ELSE needed END > {PLACES_TAKEN}
    AND (
        NOT EXISTS (
            SELECT 1 FROM review_lease lease
            WHERE lease.digest = review_item.digest AND lease.item_id <> review_item.id AND {TAKEN}
            AND EXISTS (
                SELECT 1 FROM review_item twin WHERE twin.id = lease.item_id
                AND twin.question_id = review_item.question_id
                AND twin.state IN ('with_lead', review_item.state)
                AND (SELECT context_json FROM routing_casetext WHERE case_id = twin.case_id)
                = (SELECT context_json FROM routing_casetext WHERE case_id = review_item.case_id)
            )
        )
        OR {PLACES_TAKEN} > 0
    )
"""
# The person has not answered it, nor skipped it or a twin, nor seen hints on a twin of a sampled
# case that can wait. Leads may rule where they could not tell, but never on their own label.
# `+ 0` keeps planners off the indexes by person and question.
UNTRIED = """
    NOT EXISTS (
        SELECT 1 FROM review_lease lease LEFT JOIN review_verdict said ON said.lease_id = lease.id
        WHERE lease.digest = review_item.digest AND lease.person_id + 0 = %s
        AND lease.question_id + 0 = review_item.question_id
        AND (
            lease.state = 'skipped' AND lease.expires_at > %s
            OR review_item.sampled AND review_item.kind <> 'waiting'
            AND NOT lease.blind AND lease.taken_at > %s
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
    free, untried = (person.pk, now, now, now), (person.pk, now, now - HINT_LASTS)
    lanes = (SAMPLE, WAITING) if sample_first else (WAITING, SAMPLE)
    for lane in (HANDED_OVER, *lanes, FOLLOW_UPS):
        clause = f"question_id = %s AND state = %s AND {FREE} AND {UNTRIED} AND {lane} LIMIT 1"
        for item in select(Item, clause, route.question.pk, state.value, *free, *untried):
            # Gold comes only among real work, or it would be all that an empty queue served.
            return (draw < spec.gold_share and _unseen_gold(route, person)) or item
    return None


def has_place(lease: Lease) -> bool:
    """Say whether a lease that has lapsed could be given again."""
    now = timezone.now()
    return bool(select(Item, f"id = %s AND {FREE}", lease.item_id, lease.person_id, now, now, now))


def has_seen_hints(lease: Lease) -> bool:
    """Say whether the person was lately shown a model's answer to the lease's input."""
    hinted = """
        digest = %s AND person_id + 0 = %s AND question_id + 0 = %s
        AND NOT blind AND taken_at > %s LIMIT 1
    """
    since = timezone.now() - HINT_LASTS
    return bool(select(Lease, hinted, lease.digest, lease.person_id, lease.question_id, since))


def _unseen_gold(route: Route, person: User) -> Item | None:
    gold = Item.objects.filter(
        question=route.question, state=Item.State.GOLD, gold_label__in=route.labels
    )
    seen = Lease.objects.filter(digest=OuterRef("digest"), person=person)
    return gold.exclude(Exists(seen)).order_by("case_id").first()
