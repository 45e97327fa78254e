"""Every class of job and every job, and the Huey instance that runs them.

To add a job, write a query for its due rows and a function that runs one, and list them here.
"""

import time
from functools import partial

from huey import Huey, crontab

import settings
from admin.queries import retention
from db import folder
from entries import fetching
from entries.queries import search, snapshots
from entries.queries.snapshots import Priority
from linkchecks import queries as link_checks
from linkchecks import runner as link_runner
from models import DAY
from monitors import delivery, runs
from monitors.queries import deliveries, monitors
from probe import hosts
from runtime.dispatcher import Dispatcher, Job, JobClass
from runtime.runner import WakingStorage
from shorturls import dbip, recorder, visitors
from shorturls.queries import clicks
from shorturls.queries import visitors as visitor_queries
from sites import alerts as site_alerts
from sites import audits
from sites.queries import sites
from stats import rollups, tag_rollups
from transfer import uploads
from workers import dispatch

LIVE = JobClass("live", workers=256, background=False)
DELIVERY = JobClass("delivery", workers=64, finishes_on_stop=True)
MONITOR = JobClass("monitor", workers=400)
BATCH = JobClass("batch", workers=160)
UPKEEP = JobClass("upkeep", workers=1)

# Two of a host's connections stay free for a person who submits one of its pages.
SHARED_HOST = hosts.CAP - 2
# A page's job also waits for other hosts and the CPU, so more are needed to keep its host busy.
WHOLE_HOST = hosts.CAP * 2

JOBS = (
    Job("fetch", LIVE, fetching.run, partial(snapshots.due, Priority.LIVE), WHOLE_HOST),
    Job("fetch_card", LIVE, fetching.run, partial(snapshots.due, Priority.CARD), SHARED_HOST),
    Job("fetch_batch", BATCH, fetching.run, partial(snapshots.due, Priority.BATCH), SHARED_HOST),
    Job("import_file", BATCH, uploads.run, uploads.due),
    Job("fetch_dbip", BATCH, dbip.run, dbip.due),
    Job("audit_site", BATCH, audits.run, sites.due_audits),
    Job("schedule_audit", BATCH, audits.start_scheduled, sites.due_sites),
    Job("confirm_site_links", BATCH, site_alerts.confirm, sites.due_confirmations, 4),
    Job("check_links", LIVE, link_runner.run, link_checks.due_checks),
    Job("run_monitor_now", LIVE, runs.run, monitors.requested, SHARED_HOST),
    Job("run_monitor", MONITOR, runs.run, monitors.due, SHARED_HOST),
    Job("deliver", DELIVERY, delivery.attempt, deliveries.due),
    Job("roll_up_clicks", UPKEEP, rollups.run, rollups.due, interval=0.25),
    Job("add_up_tags", UPKEEP, tag_rollups.run, tag_rollups.due),
    Job("fold_click_totals", UPKEEP, recorder.fold, clicks.due_folds, interval=5),
    Job("forget_visitors", UPKEEP, visitors.forget, visitor_queries.due),
    Job("erase_account", UPKEEP, retention.erase_some, retention.due_erasures),
    Job("index_search", UPKEEP, lambda _: search.index_pending(), schedule=crontab()),
    Job("apply_retention", UPKEEP, lambda _: apply_retention(), schedule=crontab(minute="17")),
)


def apply_retention() -> None:
    now, config = time.time(), settings.get()
    retention.expire_guests(now)
    retention.drop_snapshots(now, config.keep_snapshots)
    retention.limit_previews(now)
    retention.drop_unused_images()
    uploads.drop_old(now)
    audits.drop_old_details(now)
    if config.keep_clicks:
        rollups.drop_before(now - config.keep_clicks * DAY)


def create_dispatcher() -> Dispatcher:
    file = folder.prepare() / "queue.db"
    huey = Huey("linkloupe", results=False, storage_class=WakingStorage, file=file)
    return Dispatcher(huey, JOBS)


def start() -> None:
    create_dispatcher().start()
    dispatch.start()
