"""The OpenAPI document: that it is valid, that the API keeps to it, and its page."""

import os

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from jevsite.accounts.keys import create_key
from tests.cascade import Api, declare

# For a longer search: FUZZ_EXAMPLES=500 pytest tests/api/test_schema.py
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 15))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
DOCUMENT = SchemaGenerator().get_schema(public=True)
OPERATIONS = [(method, path) for path, methods in DOCUMENT["paths"].items() for method in methods]


@pytest.fixture
def schema(transactional_db):
    return schemathesis.openapi.from_wsgi("/api/v1/schema", get_wsgi_application())


@pytest.fixture
def service(background, teacher):
    """An admin's key, and the slugs and ids of a store with cases in every status."""
    declare("taught", teacher=teacher)
    declare("people", type="noul")
    declare("own", teacher="caller", type="score", criteria=["low", None, {"very": "high"}])
    service = Api(create_key(name="service", is_admin=True))
    cases = [
        service.post("questions/taught/cases", {"state": "Hi", "external_id": "0"}).json(),
        service.submit(["Unsure"], slug="people"),
        service.submit({"sure": True}, slug="own", probabilities={"2": 1}),
    ]
    slugs, ids = ["taught", "people", "own"], [case["id"] for case in cases]
    service.known = {"slug": slugs, "question": slugs, "id": ids, "label": ["billing", "true", "2"]}
    return service


def test_the_document_is_valid_and_describes_every_call(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema")


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_gets_a_500_or_a_reply_outside_the_schema(schema, service, method, path):
    operation, statuses = schema[path][method], set()
    requests = st.one_of(
        operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
    )

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=requests, data=st.data())
    def check(case, data):
        # Made-up slugs, ids and labels would get no further than a refusal.
        for part in (case.path_parameters, case.query, case.body):
            for name in sorted(service.known.keys() & part) if isinstance(part, dict) else ():
                part[name] = data.draw(st.sampled_from([*service.known[name], part[name]]))
        response = case.call(headers={"Authorization": f"Bearer {service.key}"})
        case.validate_response(response, checks=CHECKS)
        statuses.add(response.status_code)

    check()
    assert statuses - {401, 403, 404}


def test_the_reference_page_can_make_a_call(page, api):
    declare("queue")

    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize").click()
    page.get_by_label("auth-bearer-value").fill(api.key)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("List the questions that this key may use").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    assert "Charges and refunds" in page.locator(".live-responses-table").inner_text()
