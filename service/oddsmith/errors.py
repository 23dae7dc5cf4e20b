"""One tree of errors, raised by the service and again by the client. Each has a stable code."""

from collections.abc import Iterable
from itertools import islice
from typing import ClassVar, Self, TypedDict, Unpack

MAX_LISTED = 20
"""How many faults an error lists, and how many rows a notice does."""


class Place(TypedDict, total=False):
    """A cell or an option. `option` names the option that is wrong, or that settles the matter."""

    column: str | None
    row_index: int | None
    line: int | None
    value: bool | int | float | str | None
    option: str | None


class Fault(Place):
    detail: str


class OddsmithError(Exception):
    """`detail` says what is wrong and what to do about it."""

    code: ClassVar[str] = "internal_error"

    def __init__(self, detail: str, errors: Iterable[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = list(islice(errors, MAX_LISTED))
        self.model: str | None = None
        """In the client: the id of a model that was stored all the same."""
        self.cause: str | None = None
        """What another system answered, which is for the log and not for the caller."""

    @classmethod
    def about(cls, problem: str, remedy: str = "", **place: Unpack[Place]) -> Self:
        """The error for one cell or option."""
        return cls(f"{problem} {remedy}".strip(), [{**place, "detail": problem}])


class InvalidInput(OddsmithError):
    """The request was understood, and its options or table cannot be used."""

    code = "invalid_input"


class InvalidOption(InvalidInput):
    code = "invalid_option"


class UnreadableTable(InvalidInput):
    code = "unreadable_table"


class MissingColumn(InvalidInput):
    code = "missing_column"


class InvalidValue(InvalidInput):
    code = "invalid_value"


class AmbiguousFormat(InvalidInput):
    code = "ambiguous_format"


class TargetNotBinary(InvalidInput):
    code = "target_not_binary"


class PositiveRequired(InvalidInput):
    code = "positive_required"


class NoFeatures(InvalidInput):
    code = "no_features"


class SuspectedLeak(InvalidInput):
    code = "suspected_leak"


class Separation(InvalidInput):
    code = "separation"


class NotConverged(InvalidInput):
    code = "not_converged"


class UnreachableFloor(InvalidInput):
    code = "unreachable_floor"


class InvalidModel(InvalidInput):
    code = "invalid_model"


class IdempotencyMismatch(InvalidInput):
    code = "idempotency_mismatch"


class NotFound(OddsmithError):
    code = "not_found"


class ModelNotFound(NotFound):
    code = "model_not_found"


class AliasNotFound(NotFound):
    code = "alias_not_found"


class JobNotFound(NotFound):
    code = "job_not_found"


class Conflict(OddsmithError):
    code = "conflict"


class IncompatibleModel(Conflict):
    code = "incompatible_model"


class HeldBack(Conflict):
    """A retrain failed the checks. Its model is stored, and its alias stays."""

    code = "held_back"


class AliasMoved(Conflict):
    code = "alias_moved"


class ModelInUse(Conflict):
    code = "model_in_use"


class InProgress(Conflict):
    """The first request with this Idempotency-Key is still running."""

    code = "in_progress"


class ModelDamaged(OddsmithError):
    code = "model_damaged"


class NewerFormat(ModelDamaged):
    """A later version stored something that this one cannot honour."""

    code = "newer_format"


class BadRequest(OddsmithError):
    """The HTTP message itself is broken."""

    code = "bad_request"


class Unauthorized(OddsmithError):
    code = "unauthorized"


class Forbidden(OddsmithError):
    code = "forbidden"


class MethodNotAllowed(OddsmithError):
    code = "method_not_allowed"


class UploadStalled(OddsmithError):
    code = "upload_stalled"


class TooLarge(OddsmithError):
    code = "too_large"


class UnsupportedMediaType(OddsmithError):
    code = "unsupported_media_type"


class Busy(OddsmithError):
    code = "busy"


class Unavailable(OddsmithError):
    """Something that the request needs is down. The same request may work later."""

    code = "unavailable"


class Interrupted(Unavailable):
    code = "interrupted"


class Unconfirmed(Unavailable):
    """The store failed while an alias was being written, so the change may or may not have been made."""

    code = "unconfirmed"


class ProcessDied(OddsmithError):
    code = "process_died"


class DiskFull(OddsmithError):
    code = "disk_full"


def error_types(root: type[OddsmithError] = OddsmithError) -> dict[str, type[OddsmithError]]:
    """Every error class, by its code."""
    found = {root.code: root}
    for child in root.__subclasses__():
        found = error_types(child) | found
    return found
