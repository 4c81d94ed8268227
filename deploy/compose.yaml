# Orrery, Prometheus and Grafana on one box, open to that box alone. See docs/operations.md.
name: orrery

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

services:
  orrery:
    <<: *confined
    image: orrery
    pull_policy: never
    build:
      context: ..
      dockerfile: deploy/container/Dockerfile
    # As for any server on loopback, every local user is an administrator.
    command: --allow-unauthenticated ${ORRERY_FLAGS:-}
    ports: ["127.0.0.1:${ORRERY_PORT:-50051}:50051"]
    volumes: ["data:/var/lib/orrery"]
    # Checkpoints may take --shutdown-timeout, which is 25 s.
    stop_grace_period: 40s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --storage.tsdb.retention.size=5GB
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:11.6.5
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana, and set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/orrery.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/orrery.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/orrery.yml:ro
      - ./grafana/orrery.json:/etc/grafana/dashboards/orrery.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]

volumes:
  data:
  prometheus:
  grafana:
