# Thresholds suit the server's default flags. alerts_test.yml tests each rule.
groups:
  - name: orrery
    rules:
      - alert: OrreryDown
        expr: up{job="orrery"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/monitoring.md#orrerydown

      # A server with a working device, or with none at all, is unhealthy only because of its store.
      - alert: OrreryNoHealthyDevice
        expr: |
          orrery_healthy == 0 and on (instance) orrery_device_state
          unless on (instance) orrery_device_state{state=~"idle|busy|draining|drained"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No device of {{ $labels.instance }} works."
          runbook: docs/monitoring.md#orrerynohealthydevice

      # Servers that serve the API alone are healthy, even when all the others have gone.
      - alert: OrreryNoDevices
        expr: sum(orrery_jobs{state="queued"}) > 0 unless count(orrery_device_state)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait, and no server with a device is running."
          runbook: docs/monitoring.md#orrerynodevices

      - alert: OrreryStoreFailing
        expr: |
          orrery_healthy == 0
          and on (instance) orrery_device_state{state=~"idle|busy|draining|drained"} == 1
          or orrery_healthy == 0 unless on (instance) orrery_device_state
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store."
          runbook: docs/monitoring.md#orrerystorefailing

      # An average, since a bad device passes its self-test now and then, and serves for a moment.
      - alert: OrreryDeviceQuarantined
        expr: avg_over_time(orrery_device_state{state="quarantined"}[5m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} is quarantined."
          runbook: docs/monitoring.md#orrerydevicequarantined

      # One bad job costs four workers before it is given up, and is no loop.
      - alert: OrreryWorkerCrashLoop
        expr: |
          sum by (instance, device) (increase(orrery_worker_restarts_total{cause!="leak"}[15m])) > 5.5
        labels: {severity: warning}
        annotations:
          summary: "The worker of {{ $labels.device }} on {{ $labels.instance }} keeps failing."
          runbook: docs/monitoring.md#orreryworkercrashloop

      - alert: OrreryServerCrashLoop
        expr: changes(orrery_process_start_time_seconds[30m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes."
          runbook: docs/monitoring.md#orreryservercrashloop

      # Any of a store's servers may be the one that notices.
      - alert: OrreryServersLost
        expr: sum(increase(orrery_servers_lost_total[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Servers keep losing their leases, and their jobs the work since a checkpoint."
          runbook: docs/monitoring.md#orreryserverslost

      # The server ends a stall at --hang-timeout, so one is remembered for a while.
      - alert: OrreryJobStalled
        expr: max_over_time(orrery_longest_stall_seconds[10m]) > 30
        labels: {severity: warning}
        annotations:
          summary: "A job on {{ $labels.instance }} made no progress for {{ $value | humanizeDuration }}."
          runbook: docs/monitoring.md#orreryjobstalled

      # One of a store's servers reports the wait for all, and it need not stay the same one.
      - alert: OrreryLongWait
        expr: max(orrery_longest_wait_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job has waited for over an hour."
          runbook: docs/monitoring.md#orrerylongwait

      # A slow leak raises the floor. A fast one gets the worker replaced first.
      - alert: OrreryWorkerMemoryGrowing
        expr: |
          sum by (instance, device) (
            min_over_time(orrery_worker_unaccounted_memory_bytes[1h])
            - min_over_time(orrery_worker_unaccounted_memory_bytes[1h] offset 6h)
          ) > 256 * 2^20
          or sum by (instance, device) (increase(orrery_worker_restarts_total{cause="leak"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The driver of {{ $labels.device }} on {{ $labels.instance }} leaks memory."
          runbook: docs/monitoring.md#orreryworkermemorygrowing

      # Floors, so that a burst of uploads or streams does not count.
      - alert: OrreryServerMemoryGrowing
        expr: |
          min_over_time(orrery_process_resident_memory_bytes[1h])
          - min_over_time(orrery_process_resident_memory_bytes[1h] offset 6h) > 256 * 2^20
        labels: {severity: warning}
        annotations:
          summary: "The serving process of {{ $labels.instance }} has grown by over 256 MiB in six hours."
          runbook: docs/monitoring.md#orreryservermemorygrowing

      - alert: OrreryDiskLow
        expr: |
          orrery_disk_free_bytes < 0.1 * orrery_disk_size_bytes
          or predict_linear(orrery_disk_free_bytes[1h], 4 * 3600) < 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is 90% full, or will fill in four hours."
          runbook: docs/monitoring.md#orrerydisklow

      # Jobs stop at --min-free-disk-bytes, which is 1 GiB.
      - alert: OrreryDiskFull
        expr: orrery_disk_free_bytes < 1.1 * 2^30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, so its jobs wait."
          runbook: docs/monitoring.md#orrerydiskfull
