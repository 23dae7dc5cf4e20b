"""A model as the bytes of its file: a joblib dump of four plain values, in this order.

format      the document's: see `migrations`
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
from pydantic import ValidationError

from oddsmith.errors import ModelDamaged, NewerFormat
from oddsmith.schemas.model import Model
from oddsmith.schemas.scoring import FORMAT, ModelFile
from oddsmith.schemas.service import ModelSummary
from oddsmith.store import migrations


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
        if fields["format"] > FORMAT:
            raise migrations.newer_format(f"Model {model_id}")
        if fields["checksum"] != _checksum(fields["summary"], fields["document"]):
            raise ValueError("wrong checksum")
        document = migrations.upgraded(fields["document"], migrations.MODELS, f"Model {model_id}")
        try:
            file = ModelFile.model_validate_json(document)
        except ValidationError as error:  # The checksum holds, so this is what its writer meant.
            raise migrations.newer_format(f"Model {model_id}") from error
        if file.model.id != model_id:
            raise ValueError("another model's file")
        return StoredModel(file, document)


def unpack_summary(model_id: str, start: bytes) -> ModelSummary:
    """Reads the first two keys and values off the pickle's opcodes, without running them. Any format will do."""
    with _reading(model_id):
        constants = (value for opcode, value, _ in pickletools.genops(start) if opcode.arg and opcode.stack_after)
        *_, text = islice(constants, 4)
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


def _checksum(summary: bytes, document: bytes) -> str:
    digest = hashlib.sha256(summary)
    digest.update(document)
    return digest.hexdigest()


def _summarise(model: Model) -> ModelSummary:
    return ModelSummary(
        id=model.id,
        created_at=model.created_at,
        note=model.note,
        file_name=model.file_name,
        target=model.target,
        positive=model.positive,
        negative=model.negative,
        row_count=model.row_count,
        features=[feature.name for feature in model.features],
        method=model.fit.method,
        threshold=model.threshold,
        roc_auc=model.validation.metrics.roc_auc if model.validation else None,
    )
