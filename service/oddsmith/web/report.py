"""One self-contained page about a model. Its words and tables need no script; the charts and the slider do."""

from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from oddsmith.schemas.model import Model
from oddsmith.web import assets, decisions, drivers, effects, findings, outcome, terms, wording
from oddsmith.web.plain_words import plain
from oddsmith.web.verdict import verdict

MAX_CHARTED_FEATURES = 150


def render_report(model: Model, threshold: float | None = None, *, averaged: bool = True) -> str:
    """`model` has its full detail. The figures describe its validation rows or, without any, its training rows.

    `threshold` is an alias's. Effects are `averaged` predictions, except in a model of format 1.
    """
    purpose, model = outcome.purpose(model), outcome.with_named_outcome(model)
    shown = model.validation or model.training
    if threshold is not None and threshold != shown.threshold:
        shown = decisions.at_threshold(shown, threshold)
        model = model.model_copy(update={"cutoff": None, "positive_when": None})
    ranked = sorted(model.features, key=lambda feature: -feature.importance)
    charted = ranked[:MAX_CHARTED_FEATURES]
    stories = {feature.name: drivers.story_of(model, feature, averaged) for feature in charted}
    stops, own_stop = decisions.stops(shown)
    positive, negative = wording.shortened([wording.label(model.positive), wording.label(model.negative)], 14)
    data: dict[str, Any] = {
        "positive": wording.quoted(positive),
        "negative": wording.quoted(negative),
        "prevalence": shown.metrics.prevalence,
        "stops": [vars(stop) for stop in stops],
        "ownStop": own_stop,
        "lift": [(row.tenth, row.rate) for row in shown.lift or []],
        "calibration": [(row.predicted, row.observed) for row in shown.calibration or []],
        "features": [effects.feature_charts(model, feature, stories[feature.name].readable) for feature in charted],
    }
    return _template().render(
        model=model,
        shown=shown,
        ranked=ranked,
        charted=charted,
        purpose=purpose,
        basis=plain(shown.description),
        verdict=verdict(model, shown),
        drivers=drivers.drivers(model, ranked),
        stories=stories,
        alias_threshold=threshold,
        cautions=findings.cautions(model, shown),
        preparation=findings.preparation(model),
        stop=stops[own_stop],
        ratios=terms.odds_ratios(model),
        pairs=terms.correlations(model),
        coefficients=terms.coefficients(model),
        data=data,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(assets.TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    formats = (wording.percent, wording.number, wording.p_value, wording.interval, wording.label, wording.quoted)
    environment.filters |= {show.__name__: show for show in (*formats, terms.ratio)}
    environment.filters |= {"rows": wording.count, "decimals": wording.decimals}
    environment.globals |= {
        "style": assets.report_style(),
        "script": assets.report_script(),
        "policy": assets.report_policy(),
        "decimals": wording.decimals,
        "gaps": effects.gaps,
        "max_levels": effects.MAX_LEVELS,
    }
    return environment.get_template("report.html")
