# A whole cluster on one host. docs/deploying.md says how to write docker/.env and start it.
name: onomast

x-logging: &logging
  driver: local

x-environment: &environment
  ONOMAST_STORE: postgresql://onomast:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/onomast
  ONOMAST_BROKER: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
  ONOMAST_KB: /kb
  ONOMAST_LOOKUP_RATE: ${ONOMAST_LOOKUP_RATE:-}

x-onomast: &onomast
  image: onomast
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  environment: *environment
  volumes:
    - type: bind
      source: ${KB_FOLDER:?set it in docker/.env to the KB's absolute path}
      target: /kb
      read_only: true
      bind:
        create_host_path: false
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *onomast
  stop_grace_period: 90s
  healthcheck:
    test: [CMD, onomast, doctor, --quick]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: *logging
    shm_size: 256m
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: onomast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that the image runs while it sets up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, onomast]
      interval: 5s
      retries: 12

  redis:
    image: redis:7.2
    restart: unless-stopped
    logging: *logging
    # Nothing is saved: the coordinator resends lost messages from the store.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in docker/.env}
      - --maxmemory-policy
      - noeviction
      - --save
      - ""
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  serve:
    <<: *onomast
    command: [serve, --host, 0.0.0.0, --port, "8642"]
    environment:
      <<: *environment
      ONOMAST_TOKEN: ${ONOMAST_TOKEN:?set it in docker/.env}
    ports:
      - 127.0.0.1:8642:8642
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8642/healthz', timeout=5)"]
      interval: 15s
      start_period: 30s

  expansion:
    <<: *worker
    command: [worker, --queues, expansion, --workers, "1"]

  candidates:
    <<: *worker
    command: [worker, --queues, candidates, --workers, "1"]

  features:
    <<: *worker
    command: [worker, --queues, features, --workers, "1"]

  ranking:
    <<: *worker
    command: [worker, --queues, ranking, --workers, "1"]

  lookups:
    <<: *worker
    command: [worker, --queues, lookups, --workers, "1"]

  nil:
    <<: *worker
    command: [worker, --queues, nil, --workers, "1"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    secrets: [onomast_token]
    volumes:
      - ../ops/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    logging: *logging
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in docker/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/onomast.json
    volumes:
      - ../ops/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/onomast.yaml:ro
      - ../ops/grafana/provider.yaml:/etc/grafana/provisioning/dashboards/onomast.yaml:ro
      - ../ops/grafana/onomast.json:/etc/grafana/dashboards/onomast.json:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 15s
    depends_on: [prometheus]

secrets:
  onomast_token:
    environment: ONOMAST_TOKEN

volumes:
  store:
  prometheus:
  grafana:
