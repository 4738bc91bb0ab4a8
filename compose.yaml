# A standing grid, with a container for each actor and a real worker.
#
#   docker compose up --detach --scale worker=3
#   docker compose exec clock gridstage submit --wait -- gridstage --version
#
# Written by `gridstage compose`; Gridstage's docs/compose.md explains it. The secrets
# are made at the first start, and each container mounts only the token that it needs.

x-common: &common
  image: ${GRIDSTAGE_IMAGE:-gridstage}
  pull_policy: never
  user: "65532:65532"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-host: &host
  <<: *common
  entrypoint: [gridstage, host, --join, "@/tokens/host/token"]
  volumes: ["host-token:/tokens/host:ro"]
  networks: [bus]
  depends_on: {clock: {condition: service_healthy}}
  healthcheck:
    test: [CMD, gridstage, host, --check, --join, "@/tokens/host/token"]
    interval: 10s

services:
  bus:
    <<: *common
    build:
      context: ${GRIDSTAGE_SOURCE:-.}
      args:
        BUILDER: ${GRIDSTAGE_BUILDER:-golang:1.26}
    command: [bus, --dir, /state, --listen, "0.0.0.0:4222", --advertise, "bus:4222", --write-token, /tokens/bus/token]
    volumes: ["bus:/state", "bus-token:/tokens/bus"]
    networks: [bus]
    healthcheck:
      test: [CMD, gridstage, bus, --check, /tokens/bus/token]
      interval: 3s
      start_period: 2m

  clock:
    <<: *common
    command:
      - up
      - standing
      - --bus=@/tokens/bus/token
      - --dir=/state
      - --listen=0.0.0.0:4222
      - --advertise=clock:4222
      - --http=0.0.0.0:8080
      - --write-token=host=/tokens/host/token
      - --write-token=site:docker=/tokens/worker/token
      - --remote=site/lyon
      - --remote=batch/lyon
      - --remote=site/delft
      - --remote=batch/delft
      - --remote=meta
      - --remote=koala
      - --remote=site/docker
      - --remote=batch/docker
      - --remote=spawned
    volumes:
      - state:/state
      - bus-token:/tokens/bus:ro
      - host-token:/tokens/host
      - worker-token:/tokens/worker
      - /work # for the files of `docker compose exec clock gridstage submit`
    depends_on: {bus: {condition: service_healthy}}
    networks: [bus, gate]
    environment:
      GRIDSTAGE_GRID: /state
      GRIDSTAGE_HTTP_TOKEN: ${GRIDSTAGE_HTTP_TOKEN:-}
    ports:
      - 127.0.0.1:${GRIDSTAGE_PORT:-4222}:4222
      - 127.0.0.1:${GRIDSTAGE_HTTP_PORT:-8080}:8080
    healthcheck:
      test: [CMD, gridstage, status]
      interval: 3s
      start_period: 2m

  # Jobs run here, and find what GRIDSTAGE_WORKER_BASE holds: by default, only gridstage.
  worker:
    <<: *common
    image: ${GRIDSTAGE_IMAGE:-gridstage}-worker
    build:
      context: ${GRIDSTAGE_SOURCE:-.}
      args:
        BUILDER: ${GRIDSTAGE_BUILDER:-golang:1.26}
        BASE: ${GRIDSTAGE_WORKER_BASE:-scratch}
    command: [worker, --join, "@/tokens/worker/token", --work-dir, /work, --drain-timeout, 30s, --slots, "${GRIDSTAGE_SLOTS:-2}"]
    init: true
    stop_grace_period: 1m # longer than the drain, so that the worker can hand its jobs back
    volumes: ["worker-token:/tokens/worker:ro", /work]
    networks: [gate]
    depends_on: {clock: {condition: service_healthy}}
    healthcheck:
      test: [CMD, gridstage, worker, --check, --work-dir, /work]
      interval: 10s

  site-lyon: {<<: *host, command: [site/lyon]}
  batch-lyon: {<<: *host, command: [batch/lyon]}
  site-delft: {<<: *host, command: [site/delft]}
  batch-delft: {<<: *host, command: [batch/delft]}
  meta: {<<: *host, command: [meta]}
  koala: {<<: *host, command: [koala]}
  site-docker: {<<: *host, command: [site/docker]}
  batch-docker: {<<: *host, command: [batch/docker]}
  runners: {<<: *host, command: [spawned]}

networks:
  bus: {internal: true}
  gate: {}

volumes:
  bus: {}
  state: {}
  bus-token: {}
  host-token: {}
  worker-token: {}
