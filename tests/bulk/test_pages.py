import pytest
from playwright.sync_api import expect

from routing.bulk import imports
from routing.bulk.models import Import
from tests.bulk.files import texts
from tests.cascade import declare, sign_in

INDEX = "/integrations/files/"


def test_an_admin_uploads_previews_imports_and_exports(page, background, person, tmp_path):
    declare()
    (path := tmp_path / "labels.csv").write_text("Text;Label\n<b>Café</b>;Sales\nHello;nonsense\n")
    sign_in(page, person("admin"))
    page.goto(INDEX)
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_label("Labels or a teacher's log").check()
    page.get_by_role("button", name="Check the file").click()

    expect(page.get_by_label("Preview")).to_contain_text("<b>Café</b>", timeout=30_000)
    expect(page.get_by_label("Rejected rows")).to_contain_text(
        "'nonsense' is not one of the labels"
    )
    assert texts() == []
    page.get_by_role("button", name="Import 1 row").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Done", timeout=30_000)

    page.get_by_role("link", name="Export or import more").click()
    page.get_by_label("What").select_option("labels")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "queue-labels.csv"
    assert '"sales"' in download.value.path().read_text()


def test_rejected_rows_can_be_downloaded(admin, upload):
    declare()
    source = upload("labels", "text,label\nA,sales\nB,\n")
    response = admin.get(f"{source.get_absolute_url()}rejected/")
    assert b'"3","The row has no label' in b"".join(response.streaming_content)


def test_an_upload_past_the_limit_is_refused(admin, monkeypatch, tmp_path):
    declare()
    monkeypatch.setattr(imports, "MOST_UPLOAD_BYTES", 5)
    (path := tmp_path / "rows.csv").write_text("text\nHello\n")
    with path.open() as file:
        response = admin.post(INDEX, {"file": file, "question": "queue", "kind": "cases"})
    assert "An upload is at most" in response.text
    assert not Import.objects.exists()


@pytest.mark.parametrize("role", ["reviewer", "lead", "auditor"])
def test_only_admins_reach_files(client, person, role):
    url = Import.objects.create(question=declare(), kind="cases").get_absolute_url()
    client.force_login(person(role))
    parts = ("", "progress/", "start/", "cancel/", "rejected/")
    for path in [INDEX, f"{INDEX}export/", *(url + part for part in parts)]:
        assert client.get(path).status_code == client.post(path).status_code == 403
