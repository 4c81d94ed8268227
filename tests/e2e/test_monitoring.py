"""The dashboard and the alerts of deploy/, on what a real Prometheus saw of a server in trouble."""

import contextlib
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from types import SimpleNamespace

import pytest
import rig
import yaml
from harness.bodies import cluster
from harness.prometheus import Prometheus
from harness.server import ROOT, Server, eventually
from orrery.v1 import device_pb2, job_pb2, orrery_pb2
from servers_rig import NO_DEVICE, SHORT_LEASE, running_on, with_device

GRAFANA = ROOT / "deploy" / "grafana"
PROMETHEUS = ROOT / "deploy" / "prometheus"
DASHBOARD = json.loads((GRAFANA / "orrery.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
(GROUP,) = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule for rule in GROUP["rules"]}
MANUAL = (ROOT / "docs" / "monitoring.md").read_text()
SCRAPE_SECONDS = 0.25
POISON = 0.00123456789


def test_the_committed_dashboard_is_current():
    made = subprocess.check_output([sys.executable, GRAFANA / "dashboard.py"], text=True)
    assert json.loads(made) == DASHBOARD, "run deploy/grafana/dashboard.py > orrery.json"


def test_the_dashboard_can_be_provisioned():
    (source,) = yaml.safe_load((GRAFANA / "datasources.yml").read_text())["datasources"]
    scrapes = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scrapes["scrape_interval"]
    assert DASHBOARD.get("id") is None
    for panel in PANELS.values():
        assert {part["datasource"]["uid"] for part in [panel, *panel["targets"]]} == {source["uid"]}
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])
    assert len(PANELS) == sum(panel["type"] != "row" for panel in DASHBOARD["panels"])
    assert len({panel["id"] for panel in DASHBOARD["panels"]}) == len(DASHBOARD["panels"])

    # The panels tile the page, with no gap and no overlap.
    cells = sorted(
        (box["y"] + y, box["x"] + x)
        for box in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for y in range(box["h"])
        for x in range(box["w"])
    )
    assert cells == [(y, x) for y in range(cells[-1][0] + 1) for x in range(24)]


def test_promtool_passes_the_rules():
    for command in ("check config --lint-fatal prometheus.yml", "test rules alerts_test.yml"):
        subprocess.run(["promtool", *command.split()], cwd=PROMETHEUS, check=True)


def test_each_alert_is_tested_both_ways_and_has_a_runbook_entry():
    tests = yaml.safe_load((PROMETHEUS / "alerts_test.yml").read_text())["tests"]
    cases = {(c["alertname"], "exp_alerts" in c) for t in tests for c in t["alert_rule_test"]}
    assert cases == {(name, fires) for name in ALERTS for fires in (True, False)}
    assert re.findall(r"^### (Orrery\w+)$", MANUAL, re.MULTILINE) == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"


def config_for(*servers):
    """The deployed configuration, sped up."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"] = dict.fromkeys(config["global"], f"{SCRAPE_SECONDS * 1000:.0f}ms")
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [
        {"targets": [s.metrics_address for s in servers]}
    ]
    return config


def run_sound_jobs(server):
    """Twelve small ones, one with frames on disk, one with far too long a step, and a tree."""
    ids = [rig.submit_small(server) for _ in range(12)] + [rig.submit(server, steps=50)]
    reckless = {"end_time": 20, "time_step": 2, "softening": 0.001}
    ids.append(server.client.submit(cluster(100), physics=reckless).id)
    tree = {"force_method": "FORCE_METHOD_TREE", "softening": 0.01}
    ids.append(server.client.submit(cluster(5000), task="TASK_FORCES", physics=tree).id)
    assert len(list(server.client.frames(ids[0]))) == 2
    return [rig.succeeded(server, job_id) for job_id in ids]


def crowd_leak_and_hang(server, prometheus, rule):
    """Three jobs on two devices, all cancelled. Costs one worker and one retry."""
    ids = [rig.submit_endless(server) for _ in range(3)]
    prometheus.wait_for('orrery_job_preemptions_total{how="held"} > 2')
    rig.inject(rule, "leak", "launch", device=1, times="always")
    memory = "orrery_worker_unaccounted_memory_bytes"
    prometheus.wait_for(f"{memory} > min_over_time({memory}[1h]) + 2^24")
    rig.inject(rule, "hang", "launch", device=0)
    eventually(lambda: not rule.exists())
    stalled = prometheus.wait_for("orrery_longest_stall_seconds > 1")
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGKILL)
    eventually(lambda: rig.restarts(server, "crash") == 1)
    for job_id in ids:
        server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job_id))
    return stalled


def run_poisoned_job(server, rule):
    """Costs four workers and three retries."""
    rig.inject(rule, "crash", "write", marker=POISON, times="always")
    bodies = cluster(100)
    bodies["mass"][7] = POISON
    job = server.client.wait(rig.submit_small(server, bodies=bodies))
    assert job.state == job_pb2.JOB_STATE_FAILED


def wait_for_idle_devices(server):
    return [rig.device_in(server, device_pb2.DEVICE_STATE_IDLE, index) for index in (0, 1)]


def break_all_devices(server, rule):
    """Costs two workers, and those that then fail their self-tests."""
    idle = wait_for_idle_devices(server)
    rig.inject(rule, "crash", "map", times="always")
    for device in idle:
        os.kill(device.worker_pid, signal.SIGKILL)
    for device in idle:
        rig.device_in(server, device_pb2.DEVICE_STATE_QUARANTINED, device.index)


def alerts_once(prometheus, *names):
    """All the alerts that are pending or firing, as soon as these are."""

    def probe():
        active = {alert["labels"]["alertname"] for alert in prometheus.get("alerts")["alerts"]}
        # That one follows whatever else writes to this machine's disk; promtool tests it.
        return active >= set(names) and active - {"OrreryDiskLow"}

    return eventually(probe)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """A Prometheus that has watched it all, the times of the scrapes that matter, and the jobs."""
    folder = tmp_path_factory.mktemp("monitoring")
    rule = folder / "rule"
    flags = (rig.OFTEN, "--time-slice=0.1s", "--reprobe-interval=1s")
    with (
        Server(folder, *flags, env=rig.TWO_DEVICES | {"FAULTY_DRIVER_RULE": str(rule)}) as server,
        Prometheus(folder / "prometheus", config_for(server)) as prometheus,
    ):
        seen = SimpleNamespace(prometheus=prometheus, instance=server.metrics_address)
        seen.start = prometheus.wait_for("up == 1")
        seen.jobs = run_sound_jobs(server)
        seen.stalled = crowd_leak_and_hang(server, prometheus, rule)
        run_poisoned_job(server, rule)

        break_all_devices(server, rule)
        waiting = rig.submit_small(server)
        seen.alerts = alerts_once(prometheus, "OrreryNoHealthyDevice", "OrreryWorkerCrashLoop")
        seen.broken = prometheus.wait_for("orrery_longest_wait_seconds > 0.5")
        rule.unlink()
        seen.jobs.append(rig.succeeded(server, waiting))
        seen.devices = wait_for_idle_devices(server)
        seen.mended = prometheus.wait_for("orrery_healthy == 1")
        seen.failures = re.findall("(?:worker failed|device quarantined) .*", server.log())

        server.stop()
        seen.down = prometheus.wait_for("up == 0")
        alerts_once(prometheus, "OrreryDown")
        server.start()
        seen.end = prometheus.wait_for("up == 1")
        yield seen


def expand(seen, target, rate_seconds=4 * SCRAPE_SECONDS, instance=".+"):
    """The query as Grafana sends it."""
    return (
        target["expr"]
        .replace("$instance", instance)
        .replace("$__rate_interval", f"{round(rate_seconds * 1000)}ms")
        .replace("$__range", "1h")
    )


def legend(target, labels):
    return re.sub(r"{{(\w+)}}", lambda name: labels[name[1]], target["legendFormat"])


def shown(seen, title, when, **variables):
    """A panel's values at one time, by legend."""
    return {
        legend(target, labels): value
        for target in PANELS[title]["targets"]
        for labels, value in seen.prometheus.at(expand(seen, target, **variables), when)
    }


def figure(seen, title, when):
    (value,) = shown(seen, title, when).values()
    return value


def words(seen, title, when):
    (mapping,) = PANELS[title]["fieldConfig"]["defaults"]["mappings"]
    return [mapping["options"][f"{v:.0f}"]["text"] for v in shown(seen, title, when).values()]


@pytest.mark.parametrize("title", PANELS)
def test_every_query_of_a_panel_returns_data(seen, title):
    stays_zero = title in (
        "Force error above 1%",
        "Calls failed by the server",
        "Servers lost",
        "Claims",
    )
    window = (seen.start, seen.end + SCRAPE_SECONDS, SCRAPE_SECONDS)
    legends = []
    for target in PANELS[title]["targets"]:
        series = seen.prometheus.between(expand(seen, target), *window)
        values = [value for _, values in series for value in values if not math.isnan(value)]
        assert values and all(0 <= value < math.inf for value in values), target["expr"]
        assert any(values) != stays_zero, target["expr"]
        legends += [legend(target, labels) for labels, _ in series]

        others = seen.prometheus.between(expand(seen, target, instance="another"), *window)
        assert not any(any(values) for _, values in others), "it ignores the choice of servers"
    assert len(set(legends)) == len(legends)


def test_the_counts_are_those_of_the_jobs_and_the_faults(seen):
    expected = {
        "Submitted": 20,
        "Succeeded": 16,
        "Failed": 1,
        "Cancelled": 3,
        "Jobs retried": 1 + 3,
        "Workers replaced": len(seen.failures),
        "Energy error above 1%": 1,
        "Devices working": 2,
        "Devices quarantined": 0,
        "Server restarts": 0,
    }
    assert {title: figure(seen, title, seen.mended) for title in expected} == expected
    assert shown(seen, "Workers replaced, by cause", seen.mended) == {
        "crash": 1 + 4 + 2,
        "self_test": sum("the self-test failed" in line for line in seen.failures),
        "hang": 0,
        "fault": 0,
        "leak": 0,
    }
    assert figure(seen, "Server restarts", seen.end) == 1


def test_the_rates_add_up_to_the_counts(seen):
    # A millisecond more, to take in the first sample.
    seconds = seen.mended - seen.start + 0.001
    rates = shown(seen, "Jobs a minute", seen.mended, rate_seconds=seconds)
    assert {name: rate * seconds / 60 for name, rate in rates.items()} == pytest.approx(
        {"submitted": 20, "succeeded": 16, "failed": 1, "cancelled": 3}, rel=1e-3
    )


def test_the_error_panels_hold_the_errors_of_the_jobs(seen):
    simulations = [job for job in seen.jobs if job.spec.task == job_pb2.TASK_SIMULATE]
    trees = [job for job in seen.jobs if job.HasField("force_error")]
    assert (len(simulations), len(trees)) == (15, 1)
    for title, errors in [
        ("Energy error", [job.energy_error for job in simulations]),
        ("Force error", [job.force_error.percentile_99 for job in trees]),
    ]:
        counts = shown(seen, title, seen.mended)
        assert counts == {bound: sum(e <= float(bound) for e in errors) for bound in counts}
        assert counts["+Inf"] == len(errors)


def test_the_panels_show_each_trouble_while_it_lasts(seen):
    moments = (seen.start, seen.broken, seen.mended, seen.down, seen.end)
    service = [word for when in moments for word in words(seen, "Service", when)]
    assert service == ["Healthy", "Unhealthy", "Healthy", "Down", "Healthy"]
    assert words(seen, "Device state", seen.start) == ["idle"] * 2
    assert "busy" in words(seen, "Device state", seen.stalled)
    assert words(seen, "Device state", seen.broken) == ["quarantined"] * 2
    assert figure(seen, "Devices quarantined", seen.broken) == 2
    assert figure(seen, "Longest stall", seen.stalled) > 1
    assert shown(seen, "Wait", seen.broken)["longest now"] > 0.5
    assert sum(shown(seen, "Unfinished jobs", seen.stalled).values()) == 3
    assert +Counter(shown(seen, "Unfinished jobs", seen.broken)) == {"queued": 1}
    assert shown(seen, "Device memory", seen.mended).keys() == {
        f"{seen.instance} #{device.index} {device.name}" for device in seen.devices
    }


def test_the_alerts_read_real_series_and_name_the_real_trouble(seen):
    assert not seen.alerts & {"OrreryStoreFailing", "OrreryServerCrashLoop", "OrreryJobStalled"}
    (group,) = seen.prometheus.get("rules")["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(ALERTS, "ok")
    # promtool's tests make their series up, and would pass with a name that the server lacks.
    for rule in ALERTS.values():
        selectors = re.findall(r"\b(?:orrery_\w+|up)(?:{[^}]*})?", rule["expr"])
        assert selectors
        for selector in selectors:
            assert seen.prometheus.at(selector, seen.mended), selector


def test_the_panels_and_the_alerts_take_the_servers_of_a_store_for_one_service(store, tmp_path):
    # The oldest lease reports the jobs, so that part passes from a to the front.
    a = with_device(store, "a", SHORT_LEASE)
    front = store.start("front", NO_DEVICE)
    endless = rig.submit_endless(front)
    running_on(front, endless, "a")
    b = with_device(store, "b")
    with Prometheus(tmp_path / "prometheus", config_for(a, front, b)) as prometheus:
        seen = SimpleNamespace(prometheus=prometheus)

        def settles(expected):
            def now():
                time.sleep(0.05)
                return {title: sum(shown(seen, title, None).values()) for title in expected}

            with contextlib.suppress(TimeoutError):
                return eventually(lambda: now() == expected, 30)
            assert now() == expected

        settles({"Servers healthy": 3, "Devices working": 2})
        for server in (front, front, b):
            rig.succeeded(front, rig.submit_small(server))
        settles({"Submitted": 4, "Succeeded": 3, "Unfinished jobs": 1, "Servers lost": 0})
        assert words(seen, "Server health", None) == ["Healthy"] * 3
        eventually(lambda: shown(seen, "Claims", None, rate_seconds=60).get("won", 0) > 0)

        front.client.stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id="b"))
        rig.device_in(front, device_pb2.DEVICE_STATE_DRAINED, 1)
        running_on(front, endless, "a")
        a.stop(signal.SIGKILL)
        settles({"Servers healthy": 2, "Unfinished jobs": 1, "Servers lost": 1 + 1})
        assert sorted(words(seen, "Server health", None)) == ["Down", "Healthy", "Healthy"]
        assert "OrreryNoDevices" not in alerts_once(prometheus, "OrreryDown")

        b.stop()
        settles({"Servers healthy": 1, "Unfinished jobs": 1})
        assert figure(seen, "Devices working", None) == 0
        assert alerts_once(prometheus, "OrreryNoDevices") == {"OrreryNoDevices", "OrreryDown"}
