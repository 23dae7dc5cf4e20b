"""What an operator can set. Each field is an ODDSMITH_* variable and, but for secrets, a flag of `oddsmith serve`."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter, ValidationInfo, field_validator, model_validator
from pydantic import NonNegativeInt as Count
from pydantic import PositiveFloat as Seconds
from pydantic import PositiveInt as Size
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from oddsmith.api.container import container
from oddsmith.schemas.limits import MIB, Limits


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _named(entry: str) -> tuple[str, str]:
    name, _, key = entry.partition("=")
    return name.strip(), key.strip()


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="ODDSMITH_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to listen on."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on."""
    store: str = Field(default="model_store", min_length=1)
    """A folder, or s3://bucket/prefix."""
    database: str | None = Field(default=None, repr=False, pattern="^postgres(ql)?://")
    """The ledger's database, as a PostgreSQL URL. The default is SQLite, in the store's folder."""
    ledger_days: int | None = Field(default=None, ge=1, le=36_500)
    """Forget recorded predictions that are older than this."""
    workers: Size = 1
    """Processes that answer requests."""

    api_keys: CommaList = Field(default=(), repr=False)
    """Keys with full access."""
    predict_keys: CommaList = Field(default=(), repr=False)
    """Keys that may only predict."""
    key_names: CommaList = Field(default=(), repr=False)
    """`name=key`, for keys with full access: an alias's history shows the name."""
    allow_no_keys: bool = False
    """Serve on an address other than loopback although there are no keys."""
    allowed_hosts: CommaList = ()
    """Without keys: the host names, besides localhost, under which the service may be called."""
    cors_origins: CommaList = ()
    """The sites whose pages may call the service, such as https://app.example.com."""
    root_path: str = Field(default="", pattern=r"^(/[\w.~-]+)*/?$")
    """The prefix under which a proxy serves it, such as /oddsmith."""

    training_processes: Size = 2
    """Trainings that a worker runs at once."""
    scoring_processes: Size = 2
    """Large predictions, evaluations, reports and imports that a worker runs at once."""
    max_queue: Count = 32
    """Requests that may wait for each kind of process, in each worker."""
    nice: int = Field(default=10, ge=0, le=19)
    """How far those processes yield the CPU to small predictions."""
    model_cache_bytes: Size = 512 * MIB
    """What a worker may spend on keeping models ready."""
    scratch: str | None = None
    """The folder for large uploads and replies. The default is the system's temporary folder."""
    max_scratch_bytes: Size = 16_384 * MIB
    """What a worker may hold there at once. It is never less than one largest file."""
    max_training_seconds: Seconds = 3600
    """How long a training may run."""
    max_scoring_seconds: Seconds = 900
    """How long any other request may run."""

    stall_seconds: Seconds = 30
    """How long an upload may take over 16 KiB, and a reply may go unread."""
    idle_seconds: Size = 75
    """How long a connection may stay silent between requests."""
    shutdown_seconds: Size = 20
    """On SIGTERM: how long to wait for requests, and then for jobs."""
    job_lease_seconds: Seconds = 10
    """A job whose worker is silent for this long has failed."""
    job_keep_seconds: Seconds = 7 * 86_400
    """How long jobs and idempotency keys are remembered."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds the messages of unexpected errors, which may quote cells."""
    log_predictions: bool = False
    """Log each successful prediction too."""

    sources: CommaList = ()
    """The locations under which `source` may read Parquet files."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler, on which a `source` is trained."""
    dask_part_bytes: Size = 64 * MIB
    """How much of a source a Dask worker takes on at a time, reckoned at 8 bytes a cell."""

    @model_validator(mode="before")
    @classmethod
    def _fit_container(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The defaults that are about memory shrink to fit a container's limit."""
        if (own := container()) is None:
            return given
        workers = max(int(text), 1) if (text := str(given.get("workers"))).isdecimal() else 1
        shares = {"max_memory_bytes": own.limit * 2 // 3, "model_cache_bytes": own.limit // (8 * workers)}
        return {name: min(size, cls.model_fields[name].default) for name, size in shares.items()} | given

    @field_validator("*", mode="before")
    @classmethod
    def _read_units(cls, value: Any, info: ValidationInfo) -> Any:
        """Sizes may be written as 2GiB."""
        if isinstance(value, str) and str(info.field_name).endswith("_bytes"):
            return int(TypeAdapter(ByteSize).validate_python(value))
        return value

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: Any) -> Any:
        """In Kubernetes, a Service named oddsmith sets ODDSMITH_PORT to its own address."""
        return cls.model_fields["port"].default if str(value).startswith("tcp://") else value

    @field_validator("cors_origins")
    @classmethod
    def _are_origins(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(entry.lower().rstrip("/") for entry in entries)
        if not all(re.fullmatch(r"https?://[^/*\s]+", origin) for origin in origins):
            raise ValueError("each must be one site, without a path, such as https://app.example.com")
        return origins

    @field_validator("key_names")
    @classmethod
    def _name_known_keys(cls, entries: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """A name grants nothing. The message quotes no entry, since that may hold a key."""
        keys = {*info.data.get("api_keys", ()), *info.data.get("predict_keys", ())}
        for place, (name, key) in enumerate(map(_named, entries), 1):
            if not name or key not in keys:
                raise ValueError(f"entry {place} must be name=key, for one of the keys in ODDSMITH_API_KEYS")
        return entries

    def names_of_keys(self) -> dict[str, str]:
        """For each key with full access, its name or else its place."""
        names = {key: name for name, key in map(_named, self.key_names)}
        return {key: names.get(key, f"key {place}") for place, key in enumerate(self.api_keys, 1)}

    @property
    def keys_required(self) -> bool:
        return bool(self.api_keys or self.predict_keys)

    def limits(self) -> Limits:
        return Limits.model_validate(self.model_dump(include=set(Limits.model_fields)))
