# Temporal on PostgreSQL, its Web UI and one codearmy worker. See docs/guides/multiple-hosts.md.
# Temporal has no authentication here, so its ports are published on loopback only.
name: codearmy

x-database-password: &database-password ${POSTGRES_PASSWORD:?Set it in .env, to the output of openssl rand -hex 32}

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, as the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 60

  schema:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *database-password
    volumes: [./docker/schema.sh:/schema.sh:ro]
    entrypoint: [/bin/sh, /schema.sh]

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/codearmy.yaml
    volumes: [./docker/temporal.yaml:/etc/temporal/codearmy.yaml:ro]
    ports: ["127.0.0.1:7233:7233"]

  namespace:
    image: temporalio/admin-tools:1.31.0
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes: [./docker/namespace.sh:/namespace.sh:ro]
    entrypoint: [/bin/sh, /namespace.sh]

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

  worker:
    build:
      context: .
      args:
        AGENTS: ${AGENTS:-}
    restart: unless-stopped
    # Agents are detached from the worker, so something must reap them.
    init: true
    # The home's lock names its host, and a container's own name changes when it is made anew.
    hostname: ${CODEARMY_HOST:-docker}
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      CODEARMY_TEMPORAL_UI: http://127.0.0.1:8233
      CODEARMY_SIGNING_KEY: ${CODEARMY_SIGNING_KEY:?Set it in .env, to the output of openssl rand -hex 32}
      ANTHROPIC_API_KEY:
      CODEX_API_KEY:
    volumes: [worker:/home/node]

volumes:
  postgres:
  worker:
