"""Writes the Grafana dashboards into the directory given. `make dashboards` runs it."""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
MODEL = 'model="$model"'
VERSIONS = f'{MODEL}, model_version=~"$version"'
WINDOW = f'{VERSIONS}, window="$window"'
BASELINE = f'{VERSIONS}, window="baseline"'
SIBLINGS = {
    "type": "dashboards",
    "tags": ["aucmon"],
    "keepTime": True,
    **dict.fromkeys(("title", "tooltip", "icon"), ""),
    **dict.fromkeys(("asDropdown", "includeVars", "targetBlank"), False),
}


def figure(name: str, *labels: str, where: str = WINDOW) -> str:
    """Without `instance`, so that a line carries on when a standby takes over."""
    return f"max by ({', '.join(('model_version', *labels))}) (aucmon_{name}{{{where}}})"


def health(name: str) -> str:
    return f"max(aucmon_{name}{{{MODEL}}})"


def panel(kind: str, title: str, description: str, unit: str, queries: dict[str, str], width: int) -> Json:
    """`queries` maps each legend to its expression."""
    instant = kind in ("stat", "trend", "table", "bargauge")
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": DATASOURCE,
        "gridPos": {"w": width, "h": 4 if kind == "stat" else 8},
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "targets": [
            {"refId": chr(ord("A") + n), "expr": expr, "legendFormat": legend, "instant": instant, "range": not instant}
            for n, (legend, expr) in enumerate(queries.items())
        ],
    }


def graph(title: str, description: str, unit: str, queries: dict[str, str], width: int = 8) -> Json:
    built = panel("timeseries", title, description, unit, queries, width)
    built["fieldConfig"]["overrides"] = [
        {
            "matcher": {"id": "byRegexp", "options": f"/.*({legends})$/"},
            "properties": [{"id": "custom.lineStyle", "value": {"fill": "dash", "dash": dash}}],
        }
        for legends, dash in {"baseline": [10, 10], "95% low|95% high": [2, 4]}.items()
    ]
    return built


def against_baseline(title: str, description: str, unit: str, name: str, *labels: str) -> Json:
    legend = " ".join(f"{{{{{label}}}}}" for label in ("model_version", *labels))
    queries = {f"{legend} $window": figure(name, *labels), f"{legend} baseline": figure(name, *labels, where=BASELINE)}
    return graph(title, description, unit, queries)


def value_names(states: dict[int, tuple[str, str]]) -> Json:
    """`states` gives each value's text and colour."""
    options = {str(value): {"text": text, "color": colour} for value, (text, colour) in states.items()}
    return {"mappings": [{"type": "value", "options": options}], "color": {"mode": "fixed", "fixedColor": "text"}}


def stat(title: str, description: str, unit: str, legend: str, expr: str, width: int = 6, **defaults: Any) -> Json:
    built = panel("stat", title, description, unit, {legend: expr}, width)
    built["fieldConfig"]["defaults"] |= {"color": {"mode": "fixed", "fixedColor": "text"}} | defaults
    return built | {"options": {"textMode": "value_and_name", "graphMode": "none"}}


def alert_history(title: str, description: str, legend: str, by: str, prefix: str, where: str) -> Json:
    firing, ready = (f"max by ({by}) (aucmon_{prefix}{name}{{{where}}})" for name in ("alert", "alert_ready"))
    built = panel("state-timeline", title, description, "none", {legend: f"{firing} == 1 or {ready} - 1"}, 12)
    built["fieldConfig"]["defaults"] |= ALERT_STATES
    built["gridPos"]["h"] = 10
    return built


ALERT_STATES = value_names({-1: ("cannot tell", "gray"), 0: ("quiet", "green"), 1: ("firing", "red")})
UP_OR_DOWN = value_names({0: ("down", "red"), 1: ("up", "green")})


def roc_curve() -> Json:
    points = figure("roc_tpr", "window", "fpr", where=f'{VERSIONS}, window=~"$window|baseline"')
    curves = f'label_join({points}, "curve", " ", "model_version", "window")'
    built = panel("trend", "ROC curve", "True- against false-positive rate, now.", "percentunit", {"": curves}, 8)
    built["targets"][0]["format"] = "table"
    # The panel wants one ascending numeric x column, and `fpr` is a label. The pivot chooses this name for it.
    x = "fpr\\curve"
    steps = {
        "groupingToMatrix": {"rowField": "fpr", "columnField": "curve", "valueField": "Value", "emptyValue": "null"},
        "convertFieldType": {"conversions": [{"targetField": x, "destinationType": "number"}]},
        "sortBy": {"sort": [{"field": x}]},
    }
    return built | {"options": {"xField": x}, "transformations": [{"id": k, "options": v} for k, v in steps.items()]}


def message(where: str) -> Json:
    """The sentences that an alert has."""
    lines = f'max by (model, line, text) (aucmon_message_info{{{where}line=~"[0-9]"}})'
    built = panel("table", "When, why and where", "Empty while nothing has changed.", "none", {"": lines}, 24)
    built["targets"][0]["format"] = "table"
    built["gridPos"]["h"] = 6
    built["fieldConfig"]["defaults"]["noValue"] = "Nothing has changed."
    built["fieldConfig"]["overrides"] = [
        {"matcher": {"id": "byName", "options": "model"}, "properties": [{"id": "custom.width", "value": 160}]}
    ]
    steps = [
        *({"id": "sortBy", "options": {"sort": [{"field": field}]}} for field in ("line", "model")),
        {"id": "filterFieldsByName", "options": {"include": {"names": ["model", "text"]}}},
    ]
    return built | {"options": {"showHeader": False}, "transformations": steps}


def change_panels() -> list[Json]:
    parts = {"{{model_version}} {{cause}}": figure("auc_change", "cause")}
    by_segment = {"{{segment}}={{segment_value}}": figure("segment_auc_change", "segment", "segment_value")}
    return [
        message(f"{MODEL}, "),
        panel("bargauge", "The change in AUC by cause", "The parts add up to the change.", "none", parts, 12)
        | {"options": {"orientation": "horizontal"}},
        graph("The change in AUC by segment", "What each value adds to it.", "none", by_segment, 12),
    ]


def variable(name: str, label: str, series: str, **settings: Any) -> Json:
    query = f"label_values({series}, {label})"
    return {"type": "query", "name": name, "datasource": DATASOURCE, "query": query, "refresh": 2, "sort": 1} | settings


def dashboard(uid: str, title: str, variables: list[Json], rows: dict[str, list[Json]]) -> Json:
    """Lays each row's panels out from left to right."""
    placed: list[Json] = []
    for heading, panels in rows.items():
        x = y = 0
        for item in [{"type": "row", "title": heading, "gridPos": {"w": GRID_WIDTH, "h": 1}}, *panels]:
            if x == 0 or x + item["gridPos"]["w"] > GRID_WIDTH:
                x, y = 0, max((p["gridPos"]["y"] + p["gridPos"]["h"] for p in placed), default=0)
            placed.append(item | {"id": len(placed) + 1, "gridPos": item["gridPos"] | {"x": x, "y": y}})
            x += item["gridPos"]["w"]
    return {
        "uid": uid,
        "title": title,
        "tags": ["aucmon"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "links": [SIBLINGS],
        "templating": {"list": [{"type": "datasource", "name": "datasource", "query": "prometheus"}, *variables]},
        "panels": placed,
    }


def overview() -> Json:
    def each(name: str, window: str = "$window") -> str:
        return figure(name, "model", where=f'window="{window}"')

    name = "{{model}} {{model_version}}"
    firing = "max by (model) (aucmon_alert or aucmon_segment_alert or aucmon_class_alert)"
    ready = 'max by (model) (aucmon_alert_ready{window!=""} or aucmon_class_alert_ready or 0 * aucmon_source_up)'
    status = f"{firing} == 1 or {ready} - 1"
    link = {"title": "Open", "url": "/d/aucmon-model?var-model=${__field.labels.model}&${datasource:queryparam}"}
    age = "time() - max by (model) (aucmon_last_success_timestamp_seconds > 0)"
    change = f"{each('roc_auc')} - {each('roc_auc', 'baseline')}"
    rejected = "max by (model) (aucmon_rejected_ratio)"
    models = [
        message(""),
        stat("Status", "Firing if any alert is.", "none", "{{model}}", status, 24, links=[link], **ALERT_STATES),
        stat("ROC AUC now", "In the chosen window.", "none", name, each("roc_auc"), 24, links=[link], decimals=3),
        graph("ROC AUC", "In the chosen window.", "none", {name: each("roc_auc")}, 12),
        graph("ROC AUC less its baseline", "Below zero is worse.", "none", {name: change}, 12),
        graph("Predictions", "Rows in the window.", "short", {name: each("predictions")}),
        graph("Label coverage", "The share of rows with a label.", "percentunit", {name: each("label_coverage")}),
        graph("Score drift", "Population stability index against the baseline.", "none", {name: each("score_psi")}),
    ]
    daemons = [
        stat("Active daemons", "One per state; a standby does not count.", "none", "active", "sum(aucmon_active)"),
        stat(
            "Sources", "By the last poll.", "none", "{{model}}", "max by (model) (aucmon_source_up)", 18, **UP_OR_DOWN
        ),
        graph("Age of the figures", "Time since a poll last succeeded.", "s", {"{{model}}": age}, 12),
        graph("Rejected rows", "The share of rows that cannot be used.", "percentunit", {"{{model}}": rejected}, 12),
    ]
    windows = variable("window", "window", 'aucmon_predictions{window!="baseline"}')
    return dashboard("aucmon-overview", "aucmon: all models", [windows], {"Models": models, "Daemons": daemons})


def quality_panels() -> list[Json]:
    auc = figure("roc_auc")
    margin = f"(1.96 * {figure('roc_auc_standard_error')} + {figure('roc_auc_error_bound')})"
    curves = {
        "{{model_version}} $window": auc,
        "{{model_version}} baseline": figure("roc_auc", where=BASELINE),
        "{{model_version}} 95% low": f"clamp_min({auc} - {margin}, 0)",
        "{{model_version}} 95% high": f"clamp_max({auc} + {margin}, 1)",
    }
    detectable = {"{{model_version}} {{window}}": figure("detectable_auc_drop", "window", where=VERSIONS)}
    return [
        graph("ROC AUC", "The interval is 1.96 standard errors plus the binning's error bound.", "none", curves, 16),
        roc_curve(),
        against_baseline("KS", "The largest gap between the true- and false-positive rates.", "none", "ks"),
        against_baseline("Precision", "At each threshold.", "percentunit", "precision", "threshold"),
        against_baseline("Recall", "At each threshold.", "percentunit", "recall", "threshold"),
        alert_history("Alerts", "Firing if so in any window or version.", "{{alert}}", "alert", "", MODEL),
        graph("Detectable AUC drop", "The least drop that each window could report.", "none", detectable, 12),
    ]


def data_panels() -> list[Json]:
    def plain(title: str, description: str, unit: str, name: str) -> Json:
        return graph(title, description, unit, {"{{model_version}} $window": figure(name)})

    counts = {f"{{{{model_version}}}} {name}": figure(name) for name in ("positives", "negatives", "unlabeled")}
    return [
        against_baseline("Class balance", "The share of positives among labels.", "percentunit", "positive_ratio"),
        graph("Volume", "Rows in the window.", "short", counts),
        against_baseline("Label coverage", "The share of rows with a label.", "percentunit", "label_coverage"),
        against_baseline("Mean score gap", "The mean score of positives less negatives'.", "none", "mean_score_gap"),
        plain("Score drift", "Population stability index against the baseline.", "none", "score_psi"),
        plain("Estimated ROC AUC", "Needs no labels. Blind to a change in meaning.", "none", "estimated_roc_auc"),
    ]


def decision_panels() -> list[Json]:
    return [
        against_baseline("Observed over expected", "1 while the probabilities hold.", "none", "calibration_ratio"),
        against_baseline("Cost per prediction", "Needs `costs`.", "none", "cost_per_prediction", "threshold"),
        against_baseline("Precision in the top", "Needs `top_shares`.", "percentunit", "precision_at_top", "top_share"),
    ]


def part_panels(part: str, legend: str, *labels: str) -> list[Json]:
    """For segments or classes, which export the same figures under their own prefix."""

    def each(title: str, unit: str, name: str, *more: str) -> Json:
        name_in_legend = " ".join([legend, *(f"{{{{{label}}}}}" for label in ("model_version", *more))])
        queries = {name_in_legend: figure(f"{part}_{name}", *labels, *more)}
        return graph(f"{title} by {part}", "In the chosen window. Empty for a model with none.", unit, queries, 12)

    return [
        each("ROC AUC", "none", "roc_auc"),
        alert_history(
            f"Alerts by {part}", "Firing if so in any window.", legend, ", ".join(labels), f"{part}_", VERSIONS
        ),
        each("Recall", "percentunit", "recall", "threshold"),
        each("Positives", "short", "positives"),
    ]


def health_panels() -> list[Json]:
    ages = {
        legend: f"time() - ({health(f'{name}_timestamp_seconds')} > 0)"
        for legend, name in {"poll": "last_success", "prediction": "newest_prediction", "label": "newest_label"}.items()
    }
    durations = {"last poll": health("poll_duration_seconds"), "interval": health("poll_interval_seconds")}
    reads = {"read": f"sum(rate(aucmon_rows_read_total{{{MODEL}}}[$__rate_interval]))"}
    return [
        stat("Source", "Whether the last poll succeeded.", "none", "source", health("source_up"), **UP_OR_DOWN),
        stat("State", "Whether the state can be used.", "none", "state", health("state_up"), **UP_OR_DOWN),
        stat("First load", "How much history has been read.", "percentunit", "read", health("backfill_progress_ratio")),
        stat("Rejected rows", "Rows that cannot be used.", "percentunit", "rejected", health("rejected_ratio")),
        graph("Freshness", "Time since the last successful poll and the newest rows.", "s", ages),
        graph("Poll duration", "Should stay under the interval.", "s", durations),
        graph("Rows read", "From the source, a second.", "rowsps", reads),
    ]


def one_model() -> Json:
    series = f'aucmon_predictions{{{MODEL}, window!="baseline"}}'
    variables = [
        variable("model", "model", "aucmon_source_up"),
        # The pattern also matches a model that has no versions.
        variable("version", "model_version", series, multi=True, includeAll=True, allValue=".*"),
        variable("window", "window", series),
    ]
    rows = {
        "What has changed": change_panels(),
        "Quality": quality_panels(),
        "Scores and labels": data_panels(),
        "Decisions": decision_panels(),
        "Segments": part_panels("segment", "{{segment}}={{segment_value}}", "segment", "segment_value"),
        "Classes": part_panels("class", "{{class}}", "class"),
        "Daemon": health_panels(),
    }
    onset = {
        "name": "The change began",
        "datasource": DATASOURCE,
        "enable": True,
        "iconColor": "red",
        "expr": f"{figure('change_began_timestamp_seconds')} * 1000",
        "useValueForTime": True,
        "titleFormat": "The change began",
    }
    return dashboard("aucmon-model", "aucmon: one model", variables, rows) | {"annotations": {"list": [onset]}}


if __name__ == "__main__":
    for board in (overview(), one_model()):
        Path(sys.argv[1], f"{board['uid']}.json").write_text(json.dumps(board, indent=1) + "\n")
