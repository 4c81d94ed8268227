"""The kinds of panel that the dashboard is made of."""

import re
from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    timeseries,
)
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

# As in datasources.yml. A provisioned dashboard cannot ask for its data source.
PROMETHEUS = model.DataSourceRef(type_val="prometheus", uid="orrery-prometheus")
CHOSEN = 'instance=~"$instance"'

Words = Sequence[tuple[str, str]]  # The text and the colour of the values 0, 1, 2...


def query(expression: str, legend: str = "", index: int = 0) -> prometheus.Dataquery:
    """Narrows each of our metrics to the chosen servers, so that no panel can forget to."""

    def narrow(selector: re.Match[str]) -> str:
        return f"{selector[1]}{{{', '.join(filter(None, [selector[2], CHOSEN]))}}}"

    return (
        prometheus.Dataquery()
        .datasource(PROMETHEUS)
        .ref_id(chr(ord("A") + index))
        .expr(re.sub(r"\b(orrery_\w+|up|ALERTS)\b(?:\{([^}]*)\})?", narrow, expression))
        .legend_format(legend or "__auto")
    )


def thresholds(base: str, *steps: tuple[float, str]) -> dashboard.ThresholdsConfig:
    levels = [model.Threshold(None, base), *(model.Threshold(*step) for step in steps)]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(levels)


def value_map(words: Words) -> list[model.ValueMapping]:
    results = {
        str(value): model.ValueMappingResult(text=text, color=colour, index=value)
        for value, (text, colour) in enumerate(words)
    }
    return [model.ValueMap(results)]


def number(
    title: str,
    about: str,
    expression: str,
    unit: str = "locale",
    colours: dashboard.ThresholdsConfig | None = None,
    words: Words = (),
    width: int = 4,
) -> stat.Panel:
    """One figure, as it is at the end of the time range."""
    panel = (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        .with_target(query(expression).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(style.BigValueGraphMode.NONE)
        .color_mode(style.BigValueColorMode.VALUE)
        .thresholds(colours or thresholds("text"))
        .unit(unit)
        .span(width)
        .height(4)
    )
    return panel.mappings(value_map(words)) if words else panel


def graph(
    title: str,
    about: str,
    unit: str,
    lines: Mapping[str, str],
    width: int = 8,
    top: float | None = None,
) -> timeseries.Panel:
    """`lines` gives the expression for each legend."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.LIST)
        .placement(style.LegendPlacement.BOTTOM)
    )
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        .legend(legend)
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI))
        .unit(unit)
        .axis_soft_min(0)
        .fill_opacity(10)
        .span(width)
        .height(8)
    )
    for index, (name, expression) in enumerate(lines.items()):
        panel.with_target(query(expression, name, index).range())
    return panel if top is None else panel.axis_soft_max(top)


def timeline(
    title: str, about: str, legend: str, expression: str, words: Words
) -> statetimeline.Panel:
    return (
        statetimeline.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        .with_target(query(expression, legend).range())
        .mappings(value_map(words))
        # With colours by threshold, Grafana would merge all the states into one band.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED))
        .merge_values(True)
        .fill_opacity(80)
        .span(12)
        .height(8)
    )


def buckets(title: str, about: str, histogram: str) -> bargauge.Panel:
    """A histogram's counts. A percentile would be a guess, with buckets a decade or more wide."""
    counts = query(f"sum by (le) ({histogram}_bucket)", "{{le}}")
    return (
        bargauge.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        # This format sorts the buckets by their legends, and takes from each those below it.
        .with_target(counts.format(PromQueryFormat.HEATMAP).range())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(style.VizOrientation.VERTICAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .thresholds(thresholds("blue"))
        .unit("locale")
        .min(0)
        .span(12)
        .height(7)
    )
