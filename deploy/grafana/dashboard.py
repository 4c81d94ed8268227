"""Prints the dashboard, which is kept in orrery.json."""

import itertools
import json
from collections.abc import Callable

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from panels import PROMETHEUS, buckets, graph, number, thresholds, timeline

Panels = list[Builder[model.Panel]]

DEVICE = "{{instance}} #{{index}} {{name}}"
DEVICE_STATES = [
    ("idle", "green"),
    ("busy", "blue"),
    ("starting", "yellow"),
    ("quarantined", "red"),
    ("draining", "purple"),
    ("drained", "gray"),
]
HEALTH = 'up{job="orrery"} + on (instance) orrery_healthy or on (instance) up{job="orrery"}'
HEALTH_WORDS = [("Down", "red"), ("Unhealthy", "red"), ("Healthy", "green")]
SERVER_FAULTS = 'code=~"INTERNAL|UNAVAILABLE|DATA_LOSS|UNKNOWN"'
ANY_IS_BAD = thresholds("green", (1, "red"))
ANY_IS_ODD = thresholds("green", (1, "orange"))


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def by_device(expression: str) -> str:
    """Adds the labels of DEVICE. For a moment after a restart, a device can have two indices."""
    info = "topk by (instance, device) (1, orrery_device_info)"
    return f"({expression}) * on (instance, device) group_left (index, name) {info}"


def percentiles(histogram: str) -> dict[str, str]:
    counts = f"sum by (le) ({rate(histogram + '_bucket')})"
    return {
        "median": f"histogram_quantile(0.5, {counts})",
        "95th percentile": f"histogram_quantile(0.95, {counts})",
    }


def above_a_percent(histogram: str) -> str:
    return f'sum({histogram}_count) - sum({histogram}_bucket{{le="0.01"}})'


def health() -> Panels:
    return [
        number(
            "Service",
            "The worst of the servers. One is healthy while its database and a device work.",
            f"min({HEALTH})",
            words=HEALTH_WORDS,
        ),
        number(
            "Servers healthy",
            "Those that share a store take each other's jobs, so the service lasts while one is.",
            "sum(orrery_healthy) or vector(0)",
            colours=thresholds("red", (1, "green")),
        ),
        number(
            "Alerts firing",
            "Prometheus lists them, and docs/monitoring.md says what to do about each.",
            'count(ALERTS{alertname=~"Orrery.+", alertstate="firing"}) or vector(0)',
            colours=ANY_IS_BAD,
        ),
        number(
            "Devices working",
            "Idle or busy.",
            'sum(orrery_device_state{state=~"idle|busy"}) or vector(0)',
            colours=thresholds("red", (1, "green")),
        ),
        number(
            "Devices quarantined",
            "`orrery devices` says why.",
            'sum(orrery_device_state{state="quarantined"}) or vector(0)',
            colours=ANY_IS_BAD,
        ),
        number(
            "Disk free",
            "On the fullest data folder's file system.",
            "min(orrery_disk_free_bytes / orrery_disk_size_bytes)",
            "percentunit",
            thresholds("red", (0.1, "orange"), (0.2, "green")),
        ),
        number(
            "Uptime",
            "Of the server that started last. The totals below count from each server's start.",
            "time() - max(orrery_process_start_time_seconds)",
            "s",
        ),
        number(
            "Submitted",
            "Jobs accepted since the start.",
            "sum(orrery_jobs_submitted_total)",
            width=5,
        ),
        *(
            number(
                state.capitalize(),
                "Jobs that have ended so since the start.",
                f'sum(orrery_jobs_ended_total{{state="{state}"}})',
                width=5,
            )
            for state in ("succeeded", "failed", "cancelled")
        ),
    ]


def devices() -> Panels:
    state = " or ".join(
        f'{value} * (orrery_device_state{{state="{name}"}} == 1)'
        for value, (name, _) in enumerate(DEVICE_STATES)
    )
    return [
        timeline(
            "Device state",
            "At each scrape. Jobs shorter than that show better under Busy.",
            DEVICE,
            by_device(f"max by (instance, device) ({state})"),
            DEVICE_STATES,
        ),
        graph(
            "Busy",
            "The share of its time that a device spends running jobs.",
            "percentunit",
            {DEVICE: by_device(rate("orrery_device_busy_seconds_total"))},
            width=6,
            top=1,
        ),
        graph(
            "Device memory",
            "The share of the memory for jobs that is in buffers.",
            "percentunit",
            {DEVICE: by_device("orrery_device_memory_used_bytes / orrery_device_memory_bytes")},
            width=6,
            top=1,
        ),
    ]


def waiting() -> Panels:
    return [
        graph(
            "Unfinished jobs",
            "`orrery list --state queued` says whose they are, and `orrery get` why one waits.",
            "short",
            {"{{state}}": 'sum by (state) (orrery_jobs{state=~"queued|running|paused"})'},
        ),
        graph(
            "Wait",
            "The longest wait in the queue now, and the time from submit to first start.",
            "s",
            {"longest now": "max(orrery_longest_wait_seconds)"}
            | percentiles("orrery_job_queue_wait_seconds"),
        ),
        graph(
            "Jobs giving way",
            "A held job stays on its device. An evicted one is unloaded for want of memory.",
            "ops",
            {"{{how}}": f"sum by (how) ({rate('orrery_job_preemptions_total')})"},
        ),
    ]


def speed() -> Panels:
    # A stream's duration is its job's, and an upload's is its size.
    calls = rate('orrery_rpc_seconds_bucket{method!~"Watch.+|Stream.+|Upload.+"}')
    return [
        graph(
            "Interactions a second",
            "The tree's work counts as the direct interactions that take about as long.",
            "sci",
            {
                DEVICE: by_device(rate("orrery_interactions_total")),
                f"{DEVICE}, at its self-test": by_device(
                    'orrery_device_interactions_per_second{precision="mixed"}'
                ),
            },
        ),
        graph(
            "Steps a second",
            "Of all the jobs on a device.",
            "short",
            {DEVICE: by_device(rate("orrery_steps_total"))},
        ),
        graph(
            "Jobs a minute",
            "The queue grows while more come than end.",
            "short",
            {
                "submitted": f"60 * sum({rate('orrery_jobs_submitted_total')})",
                "{{state}}": f"60 * sum by (state) ({rate('orrery_jobs_ended_total')})",
            },
        ),
        graph("Running time", "Of jobs as they end.", "s", percentiles("orrery_job_run_seconds")),
        graph(
            "Call time",
            "The 95th percentile, without streams and uploads.",
            "s",
            {"{{method}}": f"histogram_quantile(0.95, sum by (le, method) ({calls})) > 0"},
        ),
        graph(
            "Data",
            "Bodies on their way in, to disk, and out.",
            "binBps",
            {
                name: f"sum({rate(f'orrery_{counter}_bytes_total')})"
                for name, counter in [
                    ("uploaded", "uploaded"),
                    ("frames stored", "frame"),
                    ("checkpoints stored", "checkpoint"),
                    ("streamed", "streamed"),
                ]
            },
        ),
    ]


def soundness() -> Panels:
    return [
        number(
            "Energy error above 1%",
            "Simulations since the start. Their steps are too long for their closest encounters.",
            above_a_percent("orrery_job_energy_error"),
            colours=ANY_IS_ODD,
            width=12,
        ),
        number(
            "Force error above 1%",
            "Tree jobs since the start. A job warns if it misses the accuracy that it asked for.",
            above_a_percent("orrery_job_force_error"),
            colours=ANY_IS_ODD,
            width=12,
        ),
        buckets(
            "Energy error",
            "Simulations that have succeeded since the start, by the bound of their error.",
            "orrery_job_energy_error",
        ),
        buckets(
            "Force error",
            "Tree jobs that have succeeded since the start, by the bound of their 99th percentile.",
            "orrery_job_force_error",
        ),
    ]


def leaks() -> Panels:
    return [
        graph(
            "Unexplained worker memory",
            "What no buffer, job or program explains. It climbs if a driver leaks.",
            "bytes",
            {DEVICE: by_device("orrery_worker_unaccounted_memory_bytes")},
        ),
        graph(
            "Resident memory",
            "On a CPU, a worker's includes its jobs.",
            "bytes",
            {
                "{{instance}} server": "orrery_process_resident_memory_bytes",
                DEVICE: by_device("orrery_worker_resident_memory_bytes"),
            },
        ),
        graph(
            "Device buffers",
            "Under a steady load, nearly all come from the pool.",
            "ops",
            {
                "allocated": f"sum({rate('orrery_buffer_allocations_total')})",
                "from the pool": f"sum({rate('orrery_buffer_reuses_total')})",
            },
        ),
        graph(
            "Descriptors and streams",
            "Descriptors should fall again when streams do.",
            "short",
            {
                "{{instance}} descriptors": "orrery_process_open_fds",
                "{{instance}} streams": "orrery_open_streams",
            },
        ),
        graph(
            "Server processor",
            "Cores that the serving process uses, without its workers.",
            "short",
            {"{{instance}}": rate("orrery_process_cpu_seconds_total")},
        ),
        graph(
            "Disk space",
            "Free for the data folder. Jobs stay until they are deleted or expire.",
            "bytes",
            {"{{instance}}": "orrery_disk_free_bytes"},
        ),
    ]


def crashes() -> Panels:
    return [
        number(
            "Workers replaced",
            "Since the start, for any cause.",
            "sum(orrery_worker_restarts_total)",
            colours=ANY_IS_ODD,
            width=6,
        ),
        number(
            "Jobs retried",
            "Times since the start that a job went back to a checkpoint because of a worker.",
            "sum(orrery_job_retries_total)",
            colours=ANY_IS_ODD,
            width=6,
        ),
        number(
            "Server restarts",
            "In the time range, planned or not.",
            "sum(changes(orrery_process_start_time_seconds[$__range]))",
            colours=ANY_IS_ODD,
            width=6,
        ),
        number(
            "Calls failed by the server",
            "Since the start, with a code that does not blame the caller.",
            f"sum(orrery_rpcs_total{{{SERVER_FAULTS}}})",
            colours=ANY_IS_ODD,
            width=6,
        ),
        graph(
            "Workers replaced, by cause",
            "Since the start. The server's log names the device and the job.",
            "short",
            {"{{cause}}": "sum by (cause) (orrery_worker_restarts_total)"},
        ),
        graph(
            "Longest stall",
            "Of a running job. At --hang-timeout its worker is replaced.",
            "s",
            {"{{instance}}": "orrery_longest_stall_seconds"},
        ),
        graph(
            "Calls, by status",
            "RESOURCE_EXHAUSTED is a quota, a limit or a full disk.",
            "reqps",
            {"{{code}}": f"sum by (code) ({rate('orrery_rpcs_total')})"},
        ),
    ]


def sharing() -> Panels:
    return [
        timeline(
            "Server health",
            "One that is cut off from the database or the volume is unhealthy.",
            "{{instance}}",
            f"max by (instance) ({HEALTH})",
            HEALTH_WORDS,
        ),
        graph(
            "Servers lost",
            "Since the start: leases that ran out, and the jobs that went back to a checkpoint.",
            "short",
            {
                "leases": "sum(orrery_servers_lost_total)",
                "jobs recovered": "sum(orrery_jobs_recovered_total)",
            },
            width=6,
        ),
        graph(
            "Claims",
            "Tries to take a job from a shared queue. One misses if another server was first.",
            "ops",
            {"{{outcome}}": f"sum by (outcome) ({rate('orrery_claims_total')})"},
            width=6,
        ),
    ]


ROWS: dict[str, Callable[[], Panels]] = {
    "Is it healthy?": health,
    "How busy is each device?": devices,
    "Who waits, and for how long?": waiting,
    "How fast is it?": speed,
    "Are results sound?": soundness,
    "Is anything leaking?": leaks,
    "What has crashed?": crashes,
    "Do the servers work together?": sharing,
}


def build() -> model.Dashboard:
    servers = (
        dashboard.QueryVariable("instance")
        .label("Server")
        .datasource(PROMETHEUS)
        .query('label_values(up{job="orrery"}, instance)')
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(model.VariableOption(text="All", value="$__all"))
    )
    board = (
        dashboard.Dashboard("Orrery")
        .uid("orrery")
        .readonly()
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(servers)
    )
    ids = itertools.count(1)
    for question, panels in ROWS.items():
        board.with_row(dashboard.Row(question).id(next(ids)))
        for panel in panels():
            panel.build().id_val = next(ids)
            board.with_panel(panel)
    return board.build()


if __name__ == "__main__":
    print(json.dumps(build(), cls=JSONEncoder, indent=1, sort_keys=True))
