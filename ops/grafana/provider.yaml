apiVersion: 1
providers:
  - name: Onomast
    type: file
    options:
      path: /etc/grafana/dashboards
