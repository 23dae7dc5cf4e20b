"""The options of each call. They are flat, so that one definition serves JSON keys, queries and form fields."""

from typing import Annotated, Literal, Self
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WrapSerializer, model_validator

from oddsmith.schemas.base import Label, Probability

Names = Annotated[list[str], Field(max_length=10_000)]
Penalty = Annotated[float, Field(ge=0, le=1e12)]
Cost = Annotated[float, Field(gt=0, le=1e15)]
Floor = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[
    Label | Annotated[list[Label], Field(min_length=1, max_length=1000)],
    AfterValidator(lambda side: side[0] if isinstance(side, list) and len(side) == 1 else side),
]
"""The value, or the values, that make one class."""
Share = Annotated[float, Field(ge=1e-9, le=1 - 1e-9)]
Top = Annotated[int, Field(ge=1, le=10**12)]
SqlDialect = Literal["postgres", "duckdb", "sqlite", "bigquery", "snowflake"]

RULE_OPTIONS = ("threshold", "fp_cost", "fn_cost", "min_recall", "min_precision", "maximize", "max_flagged")


def _each_once(names: list[str]) -> list[str]:
    """As columns are matched, so that no spelling can repeat one."""
    return list({normalize("NFKC", name).strip().casefold(): name for name in names}.values())


class ReadingOptions(BaseModel):
    """What cannot be told from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    column_names: Names | None = None
    """The columns of a file that has no header."""
    sheet: str | None = None
    """The worksheet that holds the table."""
    delimiter: str | None = None
    """The character between cells."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1,234."""
    day_first: bool | None = None
    """Whether 03/04/2024 is the 3rd of April."""
    timezone: str | None = None
    """The clock on which weekdays and times of day are read, such as Europe/Berlin."""
    missing: Names | None = None
    """Further texts that mean no value."""


class ThresholdOptions(ReadingOptions):
    """A threshold, or one rule that chooses it."""

    threshold: Probability | None = None
    """A row is positive when its probability is at least this."""
    fp_cost: Cost | None = None
    """The cost of a false alarm. With `fn_cost`, chooses the cheapest threshold."""
    fn_cost: Cost | None = None
    """The cost of a missed positive."""
    min_recall: Floor | None = None
    """Chooses the highest threshold that finds this share of the positives."""
    min_precision: Floor | None = None
    """Chooses the threshold that finds the most positives while this share of flagged rows is right."""
    maximize: Literal["f1", "youden"] | None = None
    """Chooses the threshold with the best value of this measure."""
    max_flagged: Floor | None = None
    """Chooses the lowest threshold that flags no more than this share of the rows."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.fp_cost is None) != (self.fn_cost is None):
            raise ValueError("fp_cost and fn_cost go together: give both")
        given = [name for name in (*RULE_OPTIONS, "top") if name != "fn_cost" and getattr(self, name, None) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each set the threshold: give only one")
        return self


class TrainOptions(ThresholdOptions):
    target: str | None = None
    """The column to predict. Required, unless `like` supplies it. With `target_when`, a name for the outcome."""
    target_when: str | None = None
    """Derives the outcome by comparing a column with another or with a number, as in `delivered_at>promised_on`."""
    positive: Side | None = None
    """The class to predict. Needed unless it is 1, true, yes or y. It may repeat, with `negative`."""
    negative: Side | None = None
    """The other class, where the target has over two values. `*` is every other value, and `(missing)` is a blank."""
    base_rate: Share | None = None
    """The true share of positives, where the table was sampled by outcome."""
    features: Names | None = None
    """Use only these columns."""
    exclude: Names | None = None
    """Use every column but these."""
    allow: Names | None = None
    """Columns to use although they look like an identifier or a leak."""
    days_between: Names | None = None
    """`start:end`, two date columns: adds the days from one to the other as a feature."""
    categorical: Names | None = None
    """Columns to read as categories."""
    numeric: Names | None = None
    """Columns to read as numbers."""
    text: Names | None = None
    """Columns to read as words."""
    monotone: Names | None = None
    """`column:up` or `column:down`: raising that number never lowers, or never raises, a probability."""
    reference_level: Names | None = None
    """`column:level`, the level that the others are compared with. The default is the commonest."""
    sample_weight: str | None = None
    """A column of weights: weight k means k copies of the row."""
    method: Literal["auto", "mle", "firth", "penalized"] = "auto"
    """`auto` is maximum likelihood, but for a ridge penalty on scarce data and Firth's method under separation."""
    l1: Penalty | None = None
    """The lasso penalty of `method=penalized`."""
    l2: Penalty | None = None
    """The ridge penalty of `method=penalized`. It is tuned if neither penalty is given."""
    terms: Literal["linear", "flexible"] = "linear"
    """`flexible` also learns curves and pairwise interactions."""
    max_iter: int = Field(default=100, ge=1, le=10_000)
    """The most steps that a fit may take."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    """The level of every interval."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the random splits."""
    folds: int = Field(default=5, ge=0, le=100)
    """Folds of stratified cross-validation; 0 turns validation off."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """Validate on this share of the rows instead."""
    repeats: int = Field(default=1, ge=1, le=100)
    """How many random holdouts to average."""
    group: str | None = None
    """A column whose groups each stay on one side of a split."""
    order_by: str | None = None
    """A date or number column: validate on the latest rows."""
    periods: int | None = Field(default=None, ge=1, le=52)
    """With `order_by`: validate on so many successive periods, each scored by a model of the rows before it."""
    like: str | None = None
    """A model or alias whose options and input columns are this request's defaults."""
    alias: str | None = None
    """Point this alias at the new model."""
    promote: Literal["checked", "always"] | None = None
    """With `alias`: `checked`, the default, holds back a model whose table looks damaged or that is clearly worse."""
    row_id: str | None = None
    """With `alias`: the column that identifies a case. It is no feature, and predictions are recorded under it."""
    ledger: str | None = None
    """In place of a body: this alias's recorded rows whose outcomes are known."""
    since: str | None = None
    """With `ledger`: only rows predicted from this date on."""
    note: str | None = Field(default=None, max_length=1000)
    """Free text, kept with the model and with the alias's move."""
    source: str | None = None
    """Parquet files in a location that the operator has allowed, in place of a body."""


RecordedOptions = Annotated[
    TrainOptions,
    BeforeValidator(lambda options: TrainOptions.model_validate(options, extra="allow")),
    WrapSerializer(lambda options, dump: dump(options) | (options.model_extra or {})),
]
"""A model's options. Those that a later version has added are kept, in `model_extra`."""


class PredictOptions(ReadingOptions):
    threshold: Probability | None = None
    """A row is positive when its probability is at least this. The default is the alias's, else the model's."""
    top: Top | None = None
    """Flags the rows with the highest probabilities, up to this many, and ranks them all."""
    keep: Annotated[Names, AfterValidator(_each_once)] | None = None
    """Columns to echo unchanged."""
    explain: int = Field(default=0, ge=0, le=2000)
    """How many reasons to give for each row."""
    reasons: Literal["both", "for", "against"] = "both"
    """With `explain`: `for` gives only what pushes towards the positive class, and `against` only the opposite."""
    intervals: bool = False
    """Whether to give each probability's confidence interval."""
    on_error: Literal["reject", "skip"] = "reject"
    """`skip` answers null for rows that cannot be read, and lists them in `errors`."""
    at: str | None = None
    """When a recorded prediction counts as made, for back-filling. The default is now."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.top is not None and self.threshold is not None:
            raise ValueError("threshold and top each set the threshold: give only one")
        if self.reasons != "both" and not self.explain:
            raise ValueError("reasons goes with explain: say how many, as in explain=4")
        return self


class EvaluateOptions(ThresholdOptions):
    target: str | None = None
    """The outcome column, where this table names it otherwise."""
    positive: Side | None = None
    """The positive class, where this table spells it otherwise."""
    negative: Side | None = None
    """The negative class, where this table spells it otherwise."""
    base_rate: Share | None = None
    """The true share of positives, where this table was sampled by outcome."""
    sample_weight: str | None = None
    """A column of weights. It is never inherited from training."""
    top: Top | None = None
    """Flags the rows with the highest probabilities, up to this many."""
    by: Annotated[list[str], Field(min_length=1, max_length=4)] | str | None = None
    """Columns whose values split the rows into segments. `age:25,65` cuts a number there, and `age:each` nowhere."""
    source: str | None = None
    """Parquet files in a location that the operator has allowed, in place of a body."""

    @property
    def segment_columns(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else self.by or []


class DriftOptions(ReadingOptions):
    sample_weight: str | None = None
    """A column of weights. It is never inherited from training."""
