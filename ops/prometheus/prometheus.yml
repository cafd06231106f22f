global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: onomast
    authorization:
      credentials_file: /run/secrets/onomast_token
    static_configs:
      - targets: ["serve:8642"]
