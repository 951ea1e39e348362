"""Creates the work pools and deployments, or brings them up to date."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.workers.process import ProcessWorker

from farlane.flows.control import CONTROL_QUEUE, POOLS
from farlane.flows.export import export_release
from farlane.flows.ingest import ingest_clips, ingest_videos
from farlane.flows.models import evaluate_models, train_grid, train_model
from farlane.flows.watchdog import TAG
from farlane.flows.worker import RUN_COMMAND


def deploy(watch: dict[str, Any] | None, every_s: float) -> None:
    """`watch` holds the parameters of the scheduled ingest. Without them the schedule is removed."""
    template = ProcessWorker.get_default_base_job_template()
    template["variables"]["properties"]["command"]["default"] = RUN_COMMAND
    with get_client(sync_client=True) as client:
        for pool in POOLS:
            with suppress(ObjectAlreadyExists):
                client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        with suppress(ObjectNotFound):
            client.delete_deployment(client.read_deployment_by_name("ingest-videos/scheduled").id)
    for flow in (ingest_videos, export_release, train_grid):
        _apply(flow, "default", "cpu", CONTROL_QUEUE)
    for flow in (train_model, evaluate_models):
        _apply(flow, "default", "gpu", "default")
    for pool in POOLS:
        _apply(ingest_clips, pool, pool, "default")
    if watch:
        one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
        schedule = {"interval": timedelta(seconds=every_s), "concurrency_limit": one_at_a_time}
        _apply(ingest_videos, "scheduled", "cpu", CONTROL_QUEUE, parameters=watch, **schedule)


def _apply(flow: Flow[..., Any], name: str, pool: str, queue: str, **options: Any) -> None:
    RunnerDeployment.from_flow(
        flow,
        name,
        work_pool_name=pool,
        work_queue_name=queue,
        tags=[TAG],
        entrypoint_type=EntrypointType.MODULE_PATH,
        **options,
    ).apply()
