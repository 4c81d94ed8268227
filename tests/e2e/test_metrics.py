"""The metrics, as a server gives them. test_monitoring.py has a real Prometheus scrape them."""

import re
import subprocess

import grpc
from harness.bodies import cluster
from harness.calls import model_job, refused
from harness.server import ROOT, eventually


def test_promtool_accepts_them_and_the_manual_lists_them(server):
    text = server.exposition()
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
