from celery.beat import Scheduler

from jevsite.celery import app


def test_a_new_worker_runs_even_the_rare_jobs_at_once():
    app.loader.import_default_modules()
    due = {name: entry.is_due()[0] for name, entry in Scheduler(app).schedule.items()}

    assert due["routing.erasure.tasks.apply_retention"]
    assert all(due[name] for name in app.conf.beat_schedule)
