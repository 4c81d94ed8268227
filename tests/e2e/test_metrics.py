"""The metrics, as promtool and a real Prometheus see them."""

import json
import re
import subprocess
import urllib.parse
import urllib.request

import grpc
from harness.bodies import cluster
from harness.calls import model_job, refused
from harness.server import ROOT, eventually

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def exposition(server):
    with OPENER.open(f"http://{server.metrics_address}/metrics") as response:
        return response.read().decode()


def test_promtool_accepts_them_and_the_manual_lists_them(server):
    text = exposition(server)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    served = {n for n in re.findall(r"^# TYPE (\w+)", text, re.MULTILINE) if "exposer_" not in n}
    assert served == set(re.findall(r"`(orrery_\w+)", (ROOT / "docs" / "metrics.md").read_text()))


def test_they_start_at_zero_and_count_what_happened(start_server):
    server = start_server()
    before = server.metrics()
    assert server.total("orrery_jobs") == server.total("orrery_rpcs_total") == 0
    assert server.total("orrery_worker_restarts_total") == 0
    assert before["orrery_healthy"] == 1

    for _ in range(3):
        server.client.run(cluster(100), physics=model_job(100, 10)["physics"])
    with refused(grpc.StatusCode.NOT_FOUND):
        server.client.get("none")
    eventually(lambda: server.total("orrery_steps_total") == 30)

    after = server.metrics()
    assert after.keys() == before.keys()
    for series in [
        'orrery_jobs{state="succeeded"}',
        'orrery_jobs_ended_total{state="succeeded"}',
        "orrery_jobs_submitted_total",
        "orrery_job_queue_wait_seconds_count",
        "orrery_job_run_seconds_count",
        "orrery_job_energy_error_count",
        'orrery_rpcs_total{code="OK",method="SubmitJob"}',
        'orrery_rpc_seconds_count{method="StreamFrames"}',
    ]:
        assert after[series] == 3, series
    assert after['orrery_rpcs_total{code="NOT_FOUND",method="GetJob"}'] == 1
    assert after["orrery_frames_total"] == 6
    assert 6 * 5600 < after["orrery_streamed_bytes_total"] < 6 * 6000
    assert 3 * 5600 < after["orrery_uploaded_bytes_total"] < 3 * 6000
    assert server.total("orrery_interactions_total") >= 3 * 10 * 100 * 99
    for name in [
        "orrery_device_busy_seconds_total",
        "orrery_device_memory_used_bytes",
        "orrery_buffer_allocations_total",
        "orrery_buffer_reuses_total",
        "orrery_worker_resident_memory_bytes",
        "orrery_disk_free_bytes",
    ]:
        assert server.total(name) > 0, name


def test_prometheus_scrapes_them(server, tmp_path):
    server.client.run(**model_job(2))
    scrape = {"job_name": "orrery", "static_configs": [{"targets": [server.metrics_address]}]}
    config = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [scrape]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    log = tmp_path / "prometheus.log"
    command = [
        "prometheus",
        f"--config.file={tmp_path / 'prometheus.yml'}",
        f"--storage.tsdb.path={tmp_path / 'tsdb'}",
        "--web.listen-address=127.0.0.1:0",
    ]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            eventually(lambda: "ready to receive" in log.read_text())
            address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]
            query = urllib.parse.urlencode({"query": "orrery_jobs_submitted_total"})

            def samples():
                with OPENER.open(f"http://{address}/api/v1/query?{query}") as response:
                    return json.load(response)["data"]["result"]

            (sample,) = eventually(samples)
        finally:
            process.kill()
    assert float(sample["value"][1]) == server.total("orrery_jobs_submitted_total") > 0
