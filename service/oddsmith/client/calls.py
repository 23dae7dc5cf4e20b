"""The service's routes as methods, each written once for both clients."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, TypedDict, TypeVar, Unpack
from urllib.parse import quote, urlencode
from uuid import uuid4

import httpx

from oddsmith.client import keywords
from oddsmith.client.bodies import Data, RequestBody, is_frame, json_body, table_body
from oddsmith.client.exchange import error_of, exchange, parse
from oddsmith.client.progress import progress_bar
from oddsmith.client.replies import AliasPerformance, Predictions, TrainedModel
from oddsmith.client.steps import Awaiting, Blocking, Call, Steps
from oddsmith.errors import Conflict, OddsmithError
from oddsmith.schemas.columns import Columns
from oddsmith.schemas.comparison import Comparison
from oddsmith.schemas.evaluation import Drift, Evaluation
from oddsmith.schemas.history import AliasEvent, HistoryPage
from oddsmith.schemas.ledger import Erasure, OutcomesReceipt, PeriodName, PredictionPage, RecordedPrediction
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import SqlDialect
from oddsmith.schemas.service import Alias, AliasList, Health, Job, ModelPage, ModelSummary

ModelName = str | Model | ModelSummary | Alias
"""A model's id or an alias's name, or a reply that has one."""
Page = TypeVar("Page", ModelPage, HistoryPage, PredictionPage)
Item = TypeVar("Item")

CONNECT_SECONDS = 5.0
JOB_BYTES = 8 << 20
"""A larger table is trained as a job, which no proxy's time limit can cut short."""
MAX_PAGE_SIZE = 1000
FIRST_POLL, SLOWEST_POLL = 0.02, 0.25
EVERY_POLL = {"miniters": 0, "mininterval": 0, "bar_format": "{l_bar}{bar}| {elapsed}"}
"""The training bar's style: its clock runs even while the share done stands still."""


class AliasKeywords(TypedDict, total=False):
    threshold: float | None
    row_id: str | None
    expected: str | None
    force: bool
    note: str | None


class Calls:
    _http: Any
    _http_type: ClassVar[type[httpx.Client | httpx.AsyncClient]]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 4,
        progress: bool | None = None,
        **httpx_options: Any,
    ) -> None:
        """`url` defaults to $ODDSMITH_URL, else http://localhost:8000, and `api_key` to $ODDSMITH_API_KEY.

        `timeout` is the longest silence, in seconds. Progress bars show in a terminal, unless `progress` says
        otherwise. Other keywords, such as `verify` or `proxy`, go to httpx.
        """
        self._retries = retries
        self._progress = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        url = url or os.environ.get("ODDSMITH_URL", "http://localhost:8000")
        self._http = self._http_type(
            base_url=url if "://" in url else f"http://{url}",
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            **httpx_options,
        )
        # Stripped, because httpx would quote a key with a stray line end in its error.
        if key := (api_key or os.environ.get("ODDSMITH_API_KEY", "")).strip():
            self._http.headers["Authorization"] = f"Bearer {key}"

    @Call
    def train(
        self,
        data: "Data | None" = None,
        target: str | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[keywords.TrainKeywords],
    ) -> Steps[TrainedModel]:
        """Trains and stores a model. An interrupt cancels the training. `HeldBack.model` is a held-back model's id."""
        response = yield from self._train(data, {"target": target, **options}, idempotency_key, self._progress)
        if response.status_code != httpx.codes.ACCEPTED:
            return parse(response, TrainedModel)
        job = parse(response, Job)
        try:
            return (yield from self._follow(job))
        except (OddsmithError, GeneratorExit):
            raise
        except BaseException:
            with suppress(httpx.TransportError):
                yield self._http.build_request("DELETE", _path("jobs", job.id), timeout=CONNECT_SECONDS)
            raise

    @Call
    def start_training(
        self,
        data: "Data | None" = None,
        target: str | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[keywords.TrainKeywords],
    ) -> Steps[Job]:
        """Like `train`, but answers as soon as the table is sent. `wait` gives the model."""
        return parse((yield from self._train(data, {"target": target, **options}, idempotency_key, True)), Job)

    @Call
    def predict(self, model: ModelName, data: Data, **options: Unpack[keywords.PredictKeywords]) -> Steps[Predictions]:
        """A probability and a label for each row."""
        predictions = parse(
            (yield from self._post_table(_path("models", model, "predict"), data, options)), Predictions
        )
        if is_frame(data):
            predictions._index = data.index
        return predictions

    @Call
    def evaluate(
        self, model: ModelName, data: "Data | None" = None, **options: Unpack[keywords.EvaluateKeywords]
    ) -> Steps[Evaluation]:
        """How well the model does on rows whose outcome is known."""
        return parse((yield from self._post_table(_path("models", model, "evaluate"), data, options)), Evaluation)

    @Call
    def compare(
        self, models: Sequence[ModelName], data: Data, **options: Unpack[keywords.CompareKeywords]
    ) -> Steps[Comparison]:
        """Which model does best on rows whose outcome is known. Differences are against the first."""
        names = [models] if isinstance(models, str) else list(map(_name, models))
        return parse((yield from self._post_table("/compare", data, {"models": names, **options})), Comparison)

    @Call
    def drift(self, model: ModelName, data: Data, **options: Unpack[keywords.DriftKeywords]) -> Steps[Drift]:
        """How far these rows, which need no outcome, have moved from the training rows."""
        return parse((yield from self._post_table(_path("models", model, "drift"), data, options)), Drift)

    @Call
    def columns(
        self, data: Data, target: str | None = None, **options: Unpack[keywords.ReadingKeywords]
    ) -> Steps[Columns]:
        """How the table's columns are read, and which of them could be the target. Nothing is stored."""
        return parse((yield from self._post_table("/columns", data, {"target": target, **options})), Columns)

    @Call
    def models(self, limit: int | None = None) -> Steps[list[ModelSummary]]:
        """Newest first: all of them, or the first `limit`."""
        return (yield from self._list("/models", ModelPage, lambda page: page.models, limit))

    @Call
    def model(self, model: ModelName, *, full: bool = False) -> Steps[TrainedModel]:
        """With `full`, also its histograms, effect curves and threshold tables."""
        return parse((yield from self._get(_path("models", model), detail="full" if full else None)), TrainedModel)

    @Call
    def delete_model(self, model: str | Model | ModelSummary) -> Steps[None]:
        """Refused while an alias points at it, now or as its previous model."""
        yield from self._change("DELETE", _path("models", model))

    @Call
    def report(self, model: ModelName) -> Steps[str]:
        """One self-contained HTML page."""
        return (yield from self._get(_path("models", model, "report"))).text

    @Call
    def export(
        self, model: ModelName, format: Literal["json", "sql"] | None = None, dialect: SqlDialect | None = None
    ) -> Steps[str]:
        """The whole model as JSON, which `import_model` takes; or, given a dialect, as a SQL query."""
        format = format or ("sql" if dialect else "json")
        return (yield from self._get(_path("models", model, "export"), format=format, dialect=dialect)).text

    @Call
    def import_model(self, export: str | bytes | os.PathLike[str]) -> Steps[TrainedModel]:
        """Stores a JSON export under a new id. Give its text, or a `Path` to it."""
        if isinstance(export, os.PathLike):
            export = Path(export).read_bytes()
        body = json_body(export.encode() if isinstance(export, str) else export)
        return parse((yield from self._change("POST", "/models", body)), TrainedModel)

    @Call
    def aliases(self) -> Steps[list[Alias]]:
        """Every alias."""
        return parse((yield from self._get("/aliases")), AliasList).aliases

    @Call
    def alias(self, name: str) -> Steps[Alias]:
        """Where an alias points, and where it pointed before."""
        return parse((yield from self._get(_path("aliases", name))), Alias)

    @Call
    def set_alias(self, name: str, model: ModelName, **options: Unpack[AliasKeywords]) -> Steps[Alias]:
        """Points the alias at a model. It keeps its threshold and row_id unless they are given; None removes them."""
        body = json_body({"model": _name(model), **options})
        return parse((yield from self._change("PUT", _path("aliases", name), body)), Alias)

    @Call
    def history(self, name: str, limit: int | None = None) -> Steps[list[AliasEvent]]:
        """The alias's moves, changes and held-back models, newest first: all of them, or the first `limit`."""
        return (yield from self._list(_path("aliases", name, "history"), HistoryPage, lambda page: page.events, limit))

    @Call
    def delete_alias(self, name: str, note: str | None = None) -> Steps[None]:
        """Its models and its history stay."""
        yield from self._change("DELETE", _path("aliases", name) + (f"?note={quote(note, safe='')}" if note else ""))

    @Call
    def send_outcomes(
        self, name: str, data: Data, **options: Unpack[keywords.OutcomesKeywords]
    ) -> Steps[OutcomesReceipt]:
        """What happened to the cases that the alias predicted: any table with their ids and the target."""
        return parse((yield from self._post_table(_path("aliases", name, "outcomes"), data, options)), OutcomesReceipt)

    @Call
    def performance(
        self, name: str, period: PeriodName = "week", *, start: keywords.When = None, to: keywords.When = None
    ) -> Steps[AliasPerformance]:
        """How the alias's predictions did as they were served, with alerts. `start` is the route's `from`."""
        query = _query(start, period=period, to=to)
        return parse((yield from self._get(_path("aliases", name, "performance"), **query)), AliasPerformance)

    @Call
    def predictions(
        self,
        name: str,
        row_id: str | int | None = None,
        *,
        start: keywords.When = None,
        to: keywords.When = None,
        explain: int | None = None,
        limit: int | None = None,
    ) -> Steps[list[RecordedPrediction]]:
        """What the alias has recorded, newest first: all of it, or the first `limit`."""
        path, query = _path("aliases", name, "predictions"), _query(start, row_id=row_id, to=to, explain=explain)
        return (yield from self._list(path, PredictionPage, lambda page: page.predictions, limit, **query))

    @Call
    def erase(self, name: str, row_id: str | int | None = None, *, to: keywords.When = None) -> Steps[Erasure]:
        """Erases one case's predictions, or all up to and including `to`, with their outcomes."""
        path = f"{_path('aliases', name, 'predictions')}?{urlencode(_query(None, row_id=row_id, to=to))}"
        return parse((yield from self._change("DELETE", path)), Erasure)

    @Call
    def job(self, job: str | Job) -> Steps[Job]:
        """The job as it is now."""
        return parse((yield from self._get(_path("jobs", job))), Job)

    @Call
    def wait(self, job: str | Job) -> Steps[TrainedModel]:
        """The job's model, once there is one. If the job fails, this raises its error."""
        return (yield from self._follow(parse((yield from self._get(_path("jobs", job))), Job)))

    @Call
    def cancel(self, job: str | Job) -> Steps[Job]:
        """Stops a job that has not finished."""
        return parse((yield from self._change("DELETE", _path("jobs", job))), Job)

    @Call
    def health(self) -> Steps[Health]:
        """Whether the service is ready, and its version."""
        return parse((yield from self._get("/health")), Health)

    def _get(self, path: str, **query: str | None) -> Steps[httpx.Response]:
        given = {name: value for name, value in query.items() if value is not None}
        return exchange(self._http.build_request("GET", path, params=given), self._retries, repeatable=True)

    def _list(
        self, path: str, kind: type[Page], items: Callable[[Page], list[Item]], limit: int | None, **query: str
    ) -> Steps[list[Item]]:
        size, cursor = str(min(limit or MAX_PAGE_SIZE, MAX_PAGE_SIZE)), None
        found: list[Item] = []
        while True:
            page = parse((yield from self._get(path, limit=size, cursor=cursor, **query)), kind)
            found += items(page)
            if (cursor := page.next) is None or (limit is not None and len(found) >= limit):
                return found[:limit]

    def _change(self, method: str, path: str, body: RequestBody | None = None) -> Steps[httpx.Response]:
        request = self._http.build_request(method, path, **(body.arguments if body else {}))
        return exchange(request, self._retries, repeatable=False)

    def _body(self, data: "Data | None", options: Mapping[str, Any]) -> Steps[RequestBody]:
        body: RequestBody = yield lambda: table_body(data, keywords.plain_options(options), self._progress)
        return body

    def _post_table(self, path: str, data: "Data | None", options: Mapping[str, Any]) -> Steps[httpx.Response]:
        with closing((yield from self._body(data, options))) as body:
            request = self._http.build_request("POST", path, **body.arguments)
            return (yield from exchange(request, self._retries, repeatable=True))

    def _train(
        self, data: "Data | None", options: Mapping[str, Any], idempotency_key: str | None, as_job: bool
    ) -> Steps[httpx.Response]:
        with closing((yield from self._body(data, options))) as body:
            request = self._http.build_request("POST", "/train", **body.arguments)
            request.headers["Idempotency-Key"] = idempotency_key or str(uuid4())
            if as_job or data is None or int(request.headers.get("Content-Length", 0)) > JOB_BYTES:
                request.headers["Prefer"] = "respond-async"
            return (yield from exchange(request, self._retries, repeatable=True))

    def _follow(self, job: Job) -> Steps[TrainedModel]:
        pause = FIRST_POLL
        with progress_bar("Training", 1, self._progress, **EVERY_POLL) as bar:
            while job.status in ("queued", "running"):
                yield pause
                job = parse((yield from self._get(_path("jobs", job.id))), Job)
                bar.update(job.progress - bar.n)
                pause = min(1.3 * pause, SLOWEST_POLL)
        if job.error:
            raise error_of(job.error)
        if job.model is None:
            raise Conflict(f"Job {job.id} was {job.status} before it stored a model.")
        return parse((yield from self._get(_path("models", job.model))), TrainedModel)


class Client(Calls, Blocking):
    """Calls an Oddsmith service. Threads may share one."""

    _http_type = httpx.Client


class AsyncClient(Calls, Awaiting):
    """The same calls as `Client`, to be awaited."""

    _http_type = httpx.AsyncClient


def _name(thing: ModelName | Job) -> str:
    return thing if isinstance(thing, str) else thing.name if isinstance(thing, Alias) else thing.id


def _query(start: keywords.When, **options: Any) -> dict[str, str]:
    return {name: str(value) for name, value in keywords.plain_options({"from": start, **options}).items()}


def _path(*parts: ModelName | Job) -> str:
    """Each part stays one segment, whatever it holds. Dots too are escaped, or `..` would climb the path."""
    return "".join("/" + quote(_name(part), safe="").replace(".", "%2E") for part in parts)
