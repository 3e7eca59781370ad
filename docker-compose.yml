# Temporal on PostgreSQL, its UI, Jaeger, two workers and the inbox, for one machine. See docs/guides/deployment.md.
# Only the inbox asks who is calling, so every port stays on loopback.
name: jalon

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.2
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:5

x-patience: &patience {interval: 5s, timeout: 5s, retries: 30, start_period: 20s}

services:
  postgres:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: jalon
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-jalon}
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/temporal.sql}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *patience
      # Over TCP, which the server that makes the databases at the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, jalon]

  temporal-schema:
    <<: *temporal-job
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PASSWORD: *password
    command:
      - |
        migrate() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u jalon --db $$1"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: jalon
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/jalon.yaml
    configs:
      - {source: tuning, target: /etc/temporal/config/dynamicconfig/jalon.yaml}
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *patience
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    <<: *temporal-job
    depends_on:
      temporal: {condition: service_healthy}
    environment: &temporal
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    command:
      - |
        patiently() {
          for try in $$(seq 60); do "$$@" && return; sleep 1; done
          return 1
        }
        patiently temporal operator cluster health
        temporal operator namespace describe -n "$$TEMPORAL_NAMESPACE" ||
          temporal operator namespace create -n "$$TEMPORAL_NAMESPACE" --retention 2160h
        patiently temporal operator search-attribute create -n "$$TEMPORAL_NAMESPACE" \
          --name JalonStatus --type Keyword --name JalonAgent --type Keyword

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment: *temporal
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]

  jaeger:
    image: jaegertracing/jaeger:2.19.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686", "127.0.0.1:4318:4318"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:13133/status"]

  worker:
    build: &build
      context: .
      args:
        PROJECT: ${JALON_PROJECT:-examples/shop}
    deploy: {replicas: 2}
    restart: unless-stopped
    init: true
    stop_grace_period: 11m # A write under way is never cut short, and may take 10 minutes by default.
    depends_on:
      temporal-namespace: {condition: service_completed_successfully}
      jaeger: {condition: service_started}
    environment: &project
      <<: *temporal
      TEMPORAL_UI_URL: http://127.0.0.1:8233
      JALON_STORE: postgresql://jalon:${POSTGRES_PASSWORD:-jalon}@postgres:5432/jalon
      JALON_LOG_FORMAT: json
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4318/v1/traces
      SHOP_DATABASE: /var/lib/jalon/shop.db # The example's own data, which both workers must see.
    # Shared: one signing key, and the locks by which a worker knows that the other has died.
    volumes: [home:/var/lib/jalon]

  inbox:
    build: *build
    # All of the container's addresses, of which only the port below is published. Its log has a link to sign in with.
    command: [jalon, inbox, --host, 0.0.0.0, --port, "8234"]
    restart: unless-stopped
    init: true
    depends_on:
      temporal-namespace: {condition: service_completed_successfully}
    environment: *project
    ports: ["127.0.0.1:8234:8234"]
    volumes: [home:/var/lib/jalon]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8234/static/inbox.css')"]

configs:
  databases:
    content: |
      CREATE DATABASE temporal;
      CREATE DATABASE temporal_visibility;
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{value: 10000}]
      system.enableActivityEagerExecution: [{value: true}]
      matching.numTaskqueueReadPartitions: [{value: 1}]
      matching.numTaskqueueWritePartitions: [{value: 1}]
      limit.maxIDLength: [{value: 255}]

volumes:
  postgres:
  home:
