# For the Compose file, whose service names these hosts are.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/aucmon.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: aucmon
    static_configs:
      - targets: [aucmon:23917]
