global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts and the dashboard find servers by this name. List every server of a store.
  - job_name: orrery
    static_configs:
      - targets: ["orrery:9464"]
