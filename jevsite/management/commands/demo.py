import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.accounts.keys import create_key
from jevsite.accounts.people import create_person
from jevsite.accounts.roles import Role
from jevsite.commands import ThrowawayCommand
from jevsite.demo.scene import SIMULATED_TEACHER, generated_tickets, set_scene
from jevsite.errors import Refused
from jevsite.replay.recordings import add_column_arguments, read_recording
from jevsite.wsgi import require_free_port, serve
from routing.selectors import question_named

HOST = "127.0.0.1"


class Command(ThrowawayCommand):
    help = "Fill a temporary site with traffic and serve it. Needs no key, service or data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--cases", type=int, default=2000, help="how many tickets to generate")
        parser.add_argument("--data", type=Path, metavar="FILE", help="recorded traffic instead")
        add_column_arguments(parser)

    def handle(self, *, port: int, cases: int, data: Path | None, **options: Any) -> None:
        require_free_port(HOST, port)
        if cases < 1:
            raise Refused("--cases must be at least 1.")
        if data:
            recording, slug, teacher = read_recording(data, options), "recorded", "recorded-teacher"
            notice = "Demo: the teacher is a recording, and any gold labels played the reviewer."
        else:
            recording = generated_tickets(cases, seed=options["seed"])
            slug, teacher = "ticket-queue", SIMULATED_TEACHER
            notice = "Demo: generated tickets, example prices, a simulated teacher and reviewer."
        self.stdout.write("\n".join([notice, *recording.rejections]))
        set_scene(recording, slug=slug, teacher=teacher, seed=options["seed"])
        self._invite(slug, f"http://{HOST}:{port}")
        # The server's processes read their settings afresh.
        os.environ.update(JEVSITE_NOTICE=notice, JEVSITE_SITE_URL=f"http://{HOST}:{port}")
        serve(host=HOST, port=port)

    def _invite(self, slug: str, url: str) -> None:
        loop = question_named(slug).loop
        user, password = create_person(username="admin", role=Role.ADMIN)
        if loop.serving:
            student = f"A student serves, certified for {loop.serving.coverage:.0%} of cases."
        else:
            student = f"No student serves. {loop.waiting_for}"
        self.stdout.write(
            f"\n{student}\n\n"
            f"  Open      {url}/audit/{slug}/\n"
            f"  Sign in   {user} / {password}\n"
            f"  Send one  curl {url}/api/v1/questions/{slug}/cases \\\n"
            f"              -H 'Authorization: Bearer {create_key(name='demo')}' \\\n"
            """              --json '{"state": "I was charged twice this month."}'\n\n"""
            "Ctrl-C stops the site and deletes its data."
        )
        self.stdout.flush()
