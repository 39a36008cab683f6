apiVersion: 1
providers:
  - name: aucmon
    type: file
    folder: aucmon
    options:
      path: /etc/grafana/dashboards
