"""Checks that any page must pass: `assert_accessible(page)` on the page as it stands."""

from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 360, "height": 740}


def serious_violations(page):
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], [node["html"] for node in violation["nodes"]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def assert_accessible(page):
    """axe-core finds nothing serious, and on a phone nothing makes the page scroll sideways."""
    assert not (found := serious_violations(page)), (page.url, found)
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    page.set_viewport_size(wide)
