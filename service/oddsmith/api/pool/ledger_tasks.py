"""The work on the ledger that runs in a pool's process."""

from datetime import timedelta
from functools import partial
from typing import get_args

from oddsmith.api.http.uploads import Upload
from oddsmith.api.inputs import open_upload
from oddsmith.api.pool.tasks import Context, TaskModel
from oddsmith.deployment.monitoring import lookup, outcomes
from oddsmith.deployment.monitoring.performance import current_alerts, performance
from oddsmith.deployment.monitoring.recording import Recording
from oddsmith.schemas.ledger import AlertCode, LookupOptions, OutcomesOptions, PeriodName
from oddsmith.store.ledger.records import Span, now


def take_outcomes(context: Context, query: bytes, upload: Upload, model: TaskModel, recording: Recording) -> bytes:
    predictor = context.predictor(model)
    request = open_upload(OutcomesOptions, query, upload, context.limits)
    table = request.table(partial(outcomes.required_columns, predictor, recording.row_id), context.limits)
    receipt = outcomes.take_outcomes(context.ledger.open(), *recording, predictor, table, request.options)
    return receipt.model_dump_json().encode()


def look_up(
    context: Context, alias: str, serving: str | None, options: LookupOptions, format: lookup.Format
) -> lookup.Listing:
    return lookup.look_up(context.ledger.open(), context.shelf, alias, serving, options, format)


def measure_performance(context: Context, alias: str, period: PeriodName, span: Span) -> bytes:
    return performance(context.ledger.open(), context.shelf, alias, period, span).model_dump_json().encode()


def look_after(context: Context, aliases: list[str]) -> dict[tuple[str, str, str], int]:
    """Whether each alert is raised, by alias, code and column."""
    ledger, gauges = context.ledger.open(), dict[tuple[str, str, str], int]()
    if days := context.settings.ledger_days:
        erased = [ledger.erase(alias, None, Span(end=now() - timedelta(days))) for alias in ledger.aliases()]
        if any(count for count, _ in erased):
            ledger.purge()
    for alias in aliases:
        gauges |= {(alias, code, ""): 0 for code in get_args(AlertCode)}
        gauges |= {(alias, each.code, each.column or ""): 1 for each in current_alerts(ledger, context.shelf, alias)}
    return gauges
