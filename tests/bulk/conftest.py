import io
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from routing.bulk.models import Import
from tests.bulk.files import work_off


@pytest.fixture
def command(transactional_db, tmp_path):
    """Run `jevsite import KIND SLUG FILE ...` on a file with this content."""

    def run(kind, content, *flags, slug="queue"):
        path, out, err = tmp_path / "rows.csv", io.StringIO(), io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command("import", kind, slug, str(path), *flags, stdout=out, stderr=err)
        return SimpleNamespace(out=out.getvalue(), err=err.getvalue())

    return run


@pytest.fixture
def admin(client, person):
    client.force_login(person("admin"))
    return client


@pytest.fixture
def upload(admin):
    """Upload a file in the site, and return its import once it has been checked."""

    def send(kind, content, **fields):
        file = SimpleUploadedFile(
            "rows.csv", content.encode() if isinstance(content, str) else content
        )
        form = {"file": file, "question": "queue", "kind": kind, **fields}
        assert admin.post("/integrations/files/", form).status_code == 302
        work_off()
        return Import.objects.latest("pk")

    return send
