"""A model as the bytes of its file: a joblib dump of four plain values, in this order.

format      the number of this layout
summary     JSON: the model's entry in a list, which can so be read from the start of the file alone
checksum    SHA-256 of the summary and the document
document    JSON: the ModelFile. One value, since joblib pickles many small ones slowly
"""

import hashlib
import io
import pickle
import pickletools
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, NoReturn

import joblib

from oddsmith.errors import ModelDamaged, NewerFormat
from oddsmith.schemas.model import Model
from oddsmith.schemas.scoring import FORMAT, ModelFile
from oddsmith.schemas.service import ModelSummary


class StoredModel(NamedTuple):
    file: ModelFile
    document: bytes
    """The same, as JSON."""


class _PlainUnpickler(pickle.Unpickler):
    """A pickle can run code only by naming a global."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("a model file holds built-in values only")


def pack(file: ModelFile) -> bytes:
    summary = _summarise(file.model).model_dump_json().encode()
    document = file.model_dump_json().encode()
    buffer = io.BytesIO()
    fields = {"format": FORMAT, "summary": summary, "checksum": _checksum(summary, document), "document": document}
    joblib.dump(fields, buffer, protocol=4)
    return buffer.getvalue()


def unpack(model_id: str, content: bytes) -> StoredModel:
    with _reading(model_id):
        fields = _PlainUnpickler(io.BytesIO(content)).load()
        _check_format(model_id, fields["format"])
        if fields["checksum"] != _checksum(fields["summary"], fields["document"]):
            raise ValueError("wrong checksum")
        file = ModelFile.model_validate_json(fields["document"])
        if file.model.id != model_id:
            raise ValueError("another model's file")
        return StoredModel(file, fields["document"])


def unpack_summary(model_id: str, start: bytes) -> ModelSummary:
    """Reads the first two keys and values off the pickle's opcodes, without running them."""
    with _reading(model_id):
        constants = (value for opcode, value, _ in pickletools.genops(start) if opcode.arg and opcode.stack_after)
        _, number, _, text = islice(constants, 4)
        _check_format(model_id, number)
        summary = ModelSummary.model_validate_json(text or b"")
        if summary.id != model_id:
            raise ValueError("another model's file")
        return summary


@contextmanager
def _reading(model_id: str) -> Iterator[None]:
    try:
        yield
    except NewerFormat:
        raise
    except Exception as error:  # Unpickling arbitrary bytes can raise almost anything.
        raise ModelDamaged(
            f"The file of model {model_id} is damaged, or is not a model. "
            "Restore it from a backup, or delete the model and train again."
        ) from error


def _check_format(model_id: str, number: object) -> None:
    if isinstance(number, int) and number > FORMAT:
        raise NewerFormat(
            f"Model {model_id} is stored in format {number}, and this version reads format {FORMAT}. Upgrade Oddsmith."
        )
    if number != FORMAT:
        raise ValueError("no format number")


def _checksum(summary: bytes, document: bytes) -> str:
    digest = hashlib.sha256(summary)
    digest.update(document)
    return digest.hexdigest()


def _summarise(model: Model) -> ModelSummary:
    return ModelSummary(
        id=model.id,
        created_at=model.created_at,
        target=model.target,
        positive=model.positive,
        negative=model.negative,
        row_count=model.row_count,
        features=[feature.name for feature in model.features],
        method=model.fit.method,
        threshold=model.threshold,
        roc_auc=model.validation.metrics.roc_auc if model.validation else None,
    )
