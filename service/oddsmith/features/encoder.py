"""A table's cells as signals: one row of numbers or codes for each thing that a term can read."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from oddsmith.cells.clocks import zone_option
from oddsmith.cells.column import NESTED_FAULT
from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.categorical import CategoryReader
from oddsmith.features.checked_table import CheckedTable, RowNotice
from oddsmith.features.dates import DateReader
from oddsmith.features.kinds import LARGEST, Reader
from oddsmith.features.lead_time import LeadTimeReader
from oddsmith.features.numeric import TOO_LARGE, NumericReader
from oddsmith.features.text.reader import TextReader
from oddsmith.schemas.encodings import Encoding, SignalName
from oddsmith.schemas.notices import RowNoticeCode

READERS: dict[str, Callable[[Any], Reader]] = {
    "numeric": NumericReader,
    "categorical": CategoryReader,
    "date": DateReader,
    "lead_time": LeadTimeReader,
    "text": TextReader,
}


class SignalBlock(NamedTuple):
    """A block of signals."""

    numbers: Floats
    """(numbers, rows); NaN is missing."""
    codes: Ints
    """(codes, rows)"""


class Signals(NamedTuple):
    """Each entry is a list or an array with one value for each row. Nothing is copied until a block is stacked."""

    numbers: list[Any]
    codes: list[Any]
    row_count: int

    def rows(self, chosen: slice | Ints) -> "Signals":
        """By position, only for arrays."""
        count = len(range(self.row_count)[chosen] if isinstance(chosen, slice) else chosen)
        return Signals([each[chosen] for each in self.numbers], [each[chosen] for each in self.codes], count)

    def stack(self) -> SignalBlock:
        numbers, codes, count = self
        return SignalBlock(
            np.array(numbers, np.float64) if numbers else np.empty((0, count)),
            np.array(codes, np.intp) if codes else np.empty((0, count), np.intp),
        )


class Encoder:
    def __init__(self, encodings: Sequence[Encoding]) -> None:
        self.encodings = list(encodings)
        self.readers = {encoding.name: READERS[encoding.kind](encoding) for encoding in encodings}
        self.columns = list(dict.fromkeys(name for reader in self.readers.values() for name in reader.columns))
        ranges = {name: reader.usual_range for name, reader in self.readers.items() if reader.usual_range}
        signals = [(name, signal) for name, reader in self.readers.items() for signal in reader.codes]

        self.number_rows = {name: row for row, name in enumerate(ranges)}
        self.code_rows: dict[tuple[str, SignalName], int] = {
            (name, code.part): row for row, (name, code) in enumerate(signals)
        }
        self.code_sizes = [signal.size for _, signal in signals]

        self._reads = [reader.read for reader in self.readers.values()]
        self._gaps = {encoding.name for encoding in encodings if encoding.gaps}
        self._code_signals = signals
        self._lows, self._highs = np.array(list(ranges.values())).reshape(-1, 2).T[:, :, None]
        starts = np.cumsum([0, *(size + 1 for size in self.code_sizes)])  # one more for the code of a fault
        self._code_starts = starts[:-1, None]
        self._earns_notice = np.zeros(starts[-1], bool)
        for start, (_, signal) in zip(starts, signals, strict=False):
            self._earns_notice[start + np.array(list(signal.notice_codes), np.intp)] = True

    def __reduce__(self) -> tuple[type["Encoder"], tuple[list[Encoding]]]:
        return Encoder, (self.encodings,)

    def read(self, checked: CheckedTable) -> Signals:
        if checked.options.timezone:
            zone_option(checked.options)  # a wrong one is refused whether or not a date is read
        numbers: list[Any] = []
        codes: list[Any] = []
        for read in self._reads:
            read(checked, numbers, codes)
        return Signals(numbers, codes, checked.table.row_count)

    def review(self, block: SignalBlock) -> list[tuple[str, str, Ints]]:
        """The rows that earn a notice or a refusal, as (code, feature, rows). It disarms the refused values."""
        numbers, codes = block
        found = []
        usual = (numbers >= self._lows) & (numbers <= self._highs)
        if np.count_nonzero(usual) < usual.size:
            names = list(self.number_rows)
            for signal in np.flatnonzero(~usual.all(axis=1)):
                name, rows = names[signal], np.flatnonzero(~usual[signal])
                size = np.abs(numbers[signal, rows])
                found += [("out_of_range", name, rows[size <= LARGEST]), ("huge", name, rows[size > LARGEST])]
                found += [] if name in self._gaps else [("missing_value", name, rows[np.isnan(size)])]
                numbers[signal, rows[size > LARGEST]] = np.nan
        earns_notice = self._earns_notice.take(codes + self._code_starts)
        if np.count_nonzero(earns_notice):
            for signal in np.flatnonzero(earns_notice.any(axis=1)):
                name, code_signal = self._code_signals[signal]
                for code, notice_code in code_signal.notice_codes.items():
                    found.append((notice_code, name, np.flatnonzero(codes[signal] == code)))
                codes[signal, codes[signal] == code_signal.size] = 0
        return [each for each in found if len(each[2])] if found else found


def record_review(checked: CheckedTable, reviews: list[tuple[int, list[tuple[str, str, Ints]]]]) -> None:
    """Adds what `Encoder.review` found in each block, given with the block's first row, to the table's record."""
    joined: dict[tuple[str, str], list[Ints]] = {}
    for first, review in reviews:
        for notice_code, name, rows in review:
            joined.setdefault((notice_code, name), []).append(rows + first)
    for (notice_code, name), pieces in joined.items():
        rows = np.concatenate(pieces)
        if notice_code in ("invalid", "huge"):
            checked.refuse(name, rows, NESTED_FAULT if notice_code == "invalid" else TOO_LARGE)
        else:
            checked.row_notices.append(RowNotice(cast(RowNoticeCode, notice_code), name, rows))
