"""Every URL, found by the resolver, with every role and with a key for another question.

Who may go where is stated here and not read from the views. A new URL fails until it is covered.
"""

import re
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from jevsite.accounts.keys import create_key
from jevsite.accounts.models import ApiKey
from review.admission import admit_cases
from review.leases import take_next
from review.models import Assignment, Recall
from routing.bulk.models import Import
from routing.webhooks.feed import publish_events
from routing.webhooks.models import Delivery, Endpoint
from tests.cascade import declare, sign_in
from tests.review.accessibility import assert_accessible

ROLES = ("reviewer", "lead", "admin", "auditor")
ADMINS, LEADS = {"admin"}, {"admin", "lead"}
REVIEWERS, OVERSEERS = LEADS | {"reviewer"}, LEADS | {"auditor"}
METHODS = ("GET", "POST", "PUT", "DELETE")
SLUG, TEXT = "payroll", "zebra-quartz"

PUBLIC = r"accounts/(login|forgotten|reset)/.*|api/v1/(schema|docs)|\^(api/)?v1/"
KEYED = r"(api/)?v1/.+|metrics"
# The first match gives who may read and who may change. None: the page changes nothing.
PAGES = [
    (r"|accounts/(logout|password)/.*", set(ROLES), set(ROLES)),
    (r"review/.*/disputes/", LEADS, LEADS),
    (r"review/.*", REVIEWERS, REVIEWERS),
    (r"cases/(quality/)?|audit/.*", OVERSEERS, None),
    (r"cases/.*", OVERSEERS, LEADS),
    (r"questions/(|.*/(what-if|export|versions|students)/)", OVERSEERS, None),
    (r"questions/.*(new|wording|mode|pin)/", ADMINS, ADMINS),
    (r"questions/.*", OVERSEERS, ADMINS),
    (r"(teachers|integrations|people)/.*", ADMINS, ADMINS),
]


def routes(patterns, prefix=""):
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


ROUTES = list(routes(get_resolver().url_patterns))
CALLS = [
    route for route in ROUTES if re.fullmatch(KEYED, route) and not re.fullmatch(PUBLIC, route)
]
GUARDED = [route for route in ROUTES if not re.fullmatch(f"{PUBLIC}|{KEYED}", route)]


@pytest.fixture
def site(api, client, person, teacher):
    """One of everything, all of it belonging to one question."""
    question, now = declare(SLUG, teacher=teacher), timezone.now()
    declare("other")
    people = {role: person(role) for role in ROLES}
    Assignment.objects.create(person=people["reviewer"], question=question)
    endpoint = Endpoint.objects.create(url="https://hooks.example.com/", secret="whsec_c2Vj")
    case = api.submit(TEXT, slug=SLUG, external_id=TEXT)
    api.submit(f"{TEXT} again", slug=SLUG, needs_person=True)
    admit_cases()
    publish_events()
    ids = {
        "review/": take_next(question_id=question.pk, person=people["reviewer"]).pk,
        "cases/recalls/": Recall.objects.create(question=question, since=now, until=now).pk,
        "cases/": case["id"],
        "api/v1/cases/": case["id"],
        "people/": people["reviewer"].pk,
        "integrations/keys/": ApiKey.objects.get().pk,
        "integrations/webhooks/": endpoint.pk,
        "integrations/files/": Import.objects.create(
            question=question, kind="cases", name="a.csv"
        ).pk,
    }

    def address(route):
        values = {"slug": "main" if route.startswith("teachers/") else SLUG, "version": 1}
        values["delivery_id"] = Delivery.objects.get().pk
        own = next((pk for start, pk in ids.items() if route.startswith(start)), "0")
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(values.get(m[1], own)), route)

    return SimpleNamespace(people=people, address=address, case=case, client=client)


def visit(site, route, method, *, user=None, key=None):
    """Make one request, and take back whatever it changed."""
    client, headers = site.client, {"Authorization": f"Bearer {key}"} if key else {}
    client.cookies.clear()
    with transaction.atomic():
        if user:
            client.force_login(user)
        reply = client.generic(
            method, site.address(route), "{}", "application/json", headers=headers
        )
        reply.body = b"".join(reply).decode(errors="replace")
        transaction.set_rollback(True)
    return reply


def page_problems(site, route):
    readers, writers = next(
        (rule[1:] for rule in PAGES if re.fullmatch(rule[0], route)), (set(), set())
    )
    for role, user in site.people.items():
        for method in ("GET", "POST"):
            allowed = readers if method == "GET" or writers is None else writers
            status = visit(site, route, method, user=user).status_code
            refused = status == 403 or (status == 405 and role not in allowed)
            if status >= 500 or refused == (role in allowed):
                yield f"{method} /{route} as {role}: {status}"


def test_each_page_admits_its_roles_and_no_others(site):
    assert len(GUARDED) > 50
    assert [problem for route in GUARDED for problem in page_problems(site, route)] == []


def test_no_page_opens_without_signing_in_even_to_an_admins_key(site):
    key = create_key(name="root", is_admin=True)
    for route in GUARDED:
        for method in METHODS:
            reply = visit(site, route, method, key=key)
            assert reply.headers.get("Location", "").startswith("/accounts/login/"), route


def test_a_reviewer_gets_nothing_of_a_question_that_is_not_theirs(site, person):
    outsider, own = person("reviewer", "outsider"), site.people["reviewer"]
    assert TEXT in visit(site, "review/<slug:slug>/", "GET", user=own).body
    for route in GUARDED:
        for method in ("GET", "POST"):
            reply = visit(site, route, method, user=outsider)
            assert TEXT not in reply.body, route
            assert "<" not in route or reply.status_code in (403, 404, 405), route


def test_no_call_works_without_a_key_even_for_a_signed_in_admin(site):
    for route in CALLS:
        for key in (None, "jvs_unknown"):
            admin = site.people["admin"]
            statuses = {visit(site, route, m, user=admin, key=key).status_code for m in METHODS}
            assert statuses - {405} == {401}, route


def test_a_key_for_another_question_reads_and_changes_nothing(site):
    own, other = (create_key(name=s, questions=[s], is_admin=True) for s in (SLUG, "other"))
    for route in CALLS:
        for method in METHODS:
            if (status := visit(site, route, method, key=own).status_code) == 405:
                continue
            reply = visit(site, route, method, key=other)
            assert status in (200, 204, 400, 422), (method, route)
            if "<" in route:
                assert reply.status_code in (403, 404), (method, route)
            else:
                assert not re.search(f"{SLUG}|{TEXT}|{site.case['id']}", reply.body), route


def test_pages_forbid_all_code_but_the_sites_own_files(site):
    for route in [*GUARDED, "accounts/login/", "api/v1/docs"]:
        reply = visit(site, route, "GET", user=site.people["admin"])
        if reply["Content-Type"].startswith("text/html") and "Content-Disposition" not in reply:
            policy = reply["Content-Security-Policy"]
            assert "default-src 'self'" in policy, route
            assert "unsafe" not in policy, route
            inline = r"<script(?![^>]*(src=|application/json))|<style|<[^>]* (style|on\w+)="
            assert not re.search(inline, reply.body), route


def test_every_page_is_accessible_and_fits_a_phone(page, site):
    admin, seen = site.people["admin"], 0
    sign_in(page, admin)
    for route in GUARDED:
        reply = visit(site, route, "GET", user=admin)
        if (
            reply.status_code == 200
            and "<main" in reply.body
            and "Content-Disposition" not in reply
        ):
            page.goto(site.address(route))
            assert_accessible(page)
            seen += 1
    assert seen > 30
