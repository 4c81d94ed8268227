# promtool test rules alerts_test.yml
#
# In each test `bad` has the trouble, and the other servers have something like it that is none.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a server that is down, and one that only restarts
    interval: 1m
    input_series:
      - {series: 'up{job="orrery", instance="bad"}', values: 1 0x5 1}
      - {series: 'up{job="orrery", instance="restarts"}', values: 1 1 1 0 0 1 1 1}
      - {series: 'up{job="other", instance="other"}', values: 0x7}
    alert_rule_test:
      - {alertname: OrreryDown, eval_time: 2m}
      - alertname: OrreryDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: orrery, instance: bad}
            exp_annotations:
              summary: bad does not answer.
              runbook: docs/monitoring.md#orrerydown
      - {alertname: OrreryDown, eval_time: 7m}

  - name: ill health is put down to the devices or to the database
    interval: 1m
    input_series:
      - {series: 'orrery_healthy{instance="bad"}', values: 0x5}
      - {series: 'orrery_device_state{instance="bad", device="a", state="idle"}', values: 0x5}
      - {series: 'orrery_device_state{instance="bad", device="a", state="starting"}', values: 1x5}
      - {series: 'orrery_healthy{instance="cut-off"}', values: 0x5}
      - {series: 'orrery_device_state{instance="cut-off", device="a", state="idle"}', values: 1x5}
      - {series: 'orrery_device_state{instance="cut-off", device="b", state="idle"}', values: 1x5}
      - {series: 'orrery_healthy{instance="without-devices"}', values: 0x5}
      - {series: 'orrery_healthy{instance="drained"}', values: 1x5}
      - {series: 'orrery_device_state{instance="drained", device="a", state="drained"}', values: 1x5}
    alert_rule_test:
      - {alertname: OrreryNoHealthyDevice, eval_time: 1m}
      - {alertname: OrreryStoreFailing, eval_time: 1m}
      - alertname: OrreryNoHealthyDevice
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: No device of bad works.
              runbook: docs/monitoring.md#orrerynohealthydevice
      - alertname: OrreryStoreFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: cut-off}
            exp_annotations:
              summary: cut-off cannot write to its store.
              runbook: docs/monitoring.md#orrerystorefailing
          - exp_labels: {severity: critical, instance: without-devices}
            exp_annotations:
              summary: without-devices cannot write to its store.
              runbook: docs/monitoring.md#orrerystorefailing

  - name: a queue beside a device, without one, and then neither
    interval: 1m
    input_series:
      - {series: 'orrery_jobs{instance="api", state="queued"}', values: 3x45 0x20}
      - {series: 'orrery_device_state{instance="gone", device="a", state="busy"}', values: 1x20 stale}
    alert_rule_test:
      - {alertname: OrreryNoDevices, eval_time: 20m}
      - {alertname: OrreryNoDevices, eval_time: 30m}
      - alertname: OrreryNoDevices
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Jobs wait, and no server with a device is running.
              runbook: docs/monitoring.md#orrerynodevices
      - {alertname: OrreryNoDevices, eval_time: 65m}

  - name: one server lost, and then more, which different servers notice
    interval: 1m
    input_series:
      - {series: 'orrery_servers_lost_total{instance="a"}', values: 0x35 1x9 2x40}
      - {series: 'orrery_servers_lost_total{instance="b"}', values: 0x47 1x38}
    alert_rule_test:
      - {alertname: OrreryServersLost, eval_time: 44m}
      - alertname: OrreryServersLost
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Servers keep losing their leases, and their jobs the work since a checkpoint.
              runbook: docs/monitoring.md#orreryserverslost
      - {alertname: OrreryServersLost, eval_time: 80m}

  - name: a quarantine with breaks, and a short one
    interval: 1m
    input_series:
      - series: 'orrery_device_state{instance="bad", device="a", state="quarantined"}'
        values: 0x4 1 1 1 1 0 1 1 1 1 0 1 1 0x9
      - series: 'orrery_device_state{instance="short", device="a", state="quarantined"}'
        values: 0x12 1 1 0x11
    alert_rule_test:
      - {alertname: OrreryDeviceQuarantined, eval_time: 10m}
      - alertname: OrreryDeviceQuarantined
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, device: a, state: quarantined}
            exp_annotations:
              summary: Device a of bad is quarantined.
              runbook: docs/monitoring.md#orrerydevicequarantined
      - {alertname: OrreryDeviceQuarantined, eval_time: 25m}

  - name: a crash loop of mixed causes, one bad job, and leaks
    interval: 1m
    input_series:
      - series: 'orrery_worker_restarts_total{instance="bad", device="a", cause="crash"}'
        values: 0x15 1 2 3x20
      - series: 'orrery_worker_restarts_total{instance="bad", device="a", cause="hang"}'
        values: 0x15 1 2 3x20
      - series: 'orrery_worker_restarts_total{instance="one-job", device="a", cause="crash"}'
        values: 0x15 4x22
      - series: 'orrery_worker_restarts_total{instance="leaks", device="a", cause="leak"}'
        values: 0+1x38
    alert_rule_test:
      - alertname: OrreryWorkerCrashLoop
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, device: a}
            exp_annotations:
              summary: The worker of a on bad keeps failing.
              runbook: docs/monitoring.md#orreryworkercrashloop
      - {alertname: OrreryWorkerCrashLoop, eval_time: 35m}

  - name: a server that keeps restarting, and an upgrade with its rollback
    interval: 1m
    input_series:
      - {series: 'orrery_process_start_time_seconds{instance="bad"}', values: 1 _ 120 _ 240 360x40}
      - {series: 'orrery_process_start_time_seconds{instance="upgrade"}', values: 1 1 120 180x42}
    alert_rule_test:
      - alertname: OrreryServerCrashLoop
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad has restarted 3 times in 30 minutes.
              runbook: docs/monitoring.md#orreryservercrashloop
      - {alertname: OrreryServerCrashLoop, eval_time: 40m}

  - name: a stall that the server ended between evaluations, and a slow kernel build
    interval: 15s
    input_series:
      - {series: 'orrery_longest_stall_seconds{instance="bad"}', values: 0 0 0 5 20 35 50 0x60}
      - {series: 'orrery_longest_stall_seconds{instance="builds"}', values: 0 0 5 20 0x63}
    alert_rule_test:
      - {alertname: OrreryJobStalled, eval_time: 1m}
      - alertname: OrreryJobStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A job on bad made no progress for 50s.
              runbook: docs/monitoring.md#orreryjobstalled
      - {alertname: OrreryJobStalled, eval_time: 13m}

  - name: a wait that grows and is then reported by another server, and a long queue that moves
    interval: 1m
    input_series:
      - {series: 'orrery_longest_wait_seconds{instance="bad"}', values: 0+60x67 0x3}
      - {series: 'orrery_longest_wait_seconds{instance="heir"}', values: 0x67 4080+60x2 0}
      - {series: 'orrery_longest_wait_seconds{instance="moves"}', values: 3000x71}
    alert_rule_test:
      - {alertname: OrreryLongWait, eval_time: 63m}
      - alertname: OrreryLongWait
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job has waited for over an hour.
              runbook: docs/monitoring.md#orrerylongwait
      - {alertname: OrreryLongWait, eval_time: 71m}

  - name: slow and fast leaks, and bursts
    interval: 5m
    input_series:
      - series: 'orrery_worker_unaccounted_memory_bytes{instance="bad", device="slow"}'
        values: 1e8+5e6x96
      - series: 'orrery_worker_restarts_total{instance="bad", device="fast", cause="leak"}'
        values: 0x90 1x5
      - series: 'orrery_worker_unaccounted_memory_bytes{instance="burst", device="a"}'
        values: 1e8x90 9e8x5
      - series: 'orrery_worker_restarts_total{instance="burst", device="a", cause="crash"}'
        values: 0x90 1x5
      - {series: 'orrery_process_resident_memory_bytes{instance="bad"}', values: 3e7+5e6x96}
      - {series: 'orrery_process_resident_memory_bytes{instance="burst"}', values: 3e7x90 9e8x5}
    alert_rule_test:
      - {alertname: OrreryWorkerMemoryGrowing, eval_time: 5h}
      - {alertname: OrreryServerMemoryGrowing, eval_time: 5h}
      - alertname: OrreryWorkerMemoryGrowing
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, device: slow}
            exp_annotations:
              summary: The driver of slow on bad leaks memory.
              runbook: docs/monitoring.md#orreryworkermemorygrowing
          - exp_labels: {severity: warning, instance: bad, device: fast}
            exp_annotations:
              summary: The driver of fast on bad leaks memory.
              runbook: docs/monitoring.md#orreryworkermemorygrowing
      - alertname: OrreryServerMemoryGrowing
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The serving process of bad has grown by over 256 MiB in six hours.
              runbook: docs/monitoring.md#orreryservermemorygrowing

  - name: disks that are full, filling fast, and filling slowly
    interval: 1m
    input_series:
      - {series: 'orrery_disk_size_bytes{instance="bad"}', values: 1e12x30}
      - {series: 'orrery_disk_free_bytes{instance="bad"}', values: 5e10x24 1.08e9x5}
      - {series: 'orrery_disk_size_bytes{instance="fast"}', values: 1e12x30}
      - {series: 'orrery_disk_free_bytes{instance="fast"}', values: 9e11-5e9x30}
      - {series: 'orrery_disk_size_bytes{instance="slow"}', values: 1e12x30}
      - {series: 'orrery_disk_free_bytes{instance="slow"}', values: 9e11-1e9x30}
    alert_rule_test:
      - {alertname: OrreryDiskLow, eval_time: 10m}
      - alertname: OrreryDiskLow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The disk of bad is 90% full, or will fill in four hours.
              runbook: docs/monitoring.md#orrerydisklow
          - exp_labels: {severity: warning, instance: fast}
            exp_annotations:
              summary: The disk of fast is 90% full, or will fill in four hours.
              runbook: docs/monitoring.md#orrerydisklow
      - {alertname: OrreryDiskFull, eval_time: 20m}
      - alertname: OrreryDiskFull
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The disk of bad is full, so its jobs wait.
              runbook: docs/monitoring.md#orrerydiskfull
