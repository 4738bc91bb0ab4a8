# A standing grid, with a process for each actor, the dashboard and a real worker.
#
#   docker compose up --detach
#   docker compose logs clock
#   docker compose exec clock gridstage submit --wait -- echo hello
#
# To let workers of other machines in, set GRIDSTAGE_ADDRESS to this one's IP address.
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
    interval: 60s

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
      interval: 10s
      start_period: 2m

  clock:
    <<: *common
    command:
      - up
      - endless
      - --bus=@/tokens/bus/token
      - --http=0.0.0.0:8080
      - --http-advertise=127.0.0.1:${GRIDSTAGE_HTTP_PORT:-8080}
      - --dir=/state
      - --listen=0.0.0.0:4222
      - --advertise=${GRIDSTAGE_ADDRESS:-127.0.0.1}:${GRIDSTAGE_PORT:-4222},clock:4222
      - --in-container
      - --write-token=host=/tokens/host/token
      - --write-token=site:docker=/tokens/worker/token
      - "--remote=site/bordeplage,batch/bordeplage,site/bordereau,batch/bordereau,site/borderline,batch/borderline"
      - "--remote=site/adonis,batch/adonis,site/edel,batch/edel,site/genepi,batch/genepi"
      - "--remote=site/chicon,batch/chicon,site/chimint,batch/chimint,site/chinqchint,batch/chinqchint,site/chirloute,batch/chirloute"
      - "--remote=site/capricorne,batch/capricorne,site/sagittaire,batch/sagittaire"
      - "--remote=site/sgraphene1,batch/sgraphene1,site/sgraphene2,batch/sgraphene2,site/sgraphene3,batch/sgraphene3,site/sgraphene4,batch/sgraphene4,site/sgriffon1,batch/sgriffon1,site/sgriffon2,batch/sgriffon2,site/sgriffon3,batch/sgriffon3"
      - "--remote=site/netgear01,batch/netgear01,site/netgear02,batch/netgear02,site/netgear03,batch/netgear03,site/netgear04,batch/netgear04,site/netgear05,batch/netgear05,site/netgear06,batch/netgear06,site/netgear07,batch/netgear07,site/netgear08,batch/netgear08,site/procurve-bmc-09,batch/procurve-bmc-09,site/switch14,batch/switch14,site/switch15,batch/switch15,site/netgdx,batch/netgdx"
      - "--remote=site/paradent,batch/paradent,site/paramount,batch/paramount,site/parapide,batch/parapide,site/parapluie,batch/parapluie"
      - "--remote=site/helios,batch/helios,site/sol,batch/sol,site/suno,batch/suno"
      - "--remote=site/pastel,batch/pastel,site/violette,batch/violette"
      - "--remote=meta,koala,network,site/docker,batch/docker"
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
      GRIDSTAGE_HTTP_TOKEN: ${GRIDSTAGE_HTTP_TOKEN:-}
      GRIDSTAGE_GRID: /state
    ports:
      - 127.0.0.1:${GRIDSTAGE_HTTP_PORT:-8080}:8080
      - ${GRIDSTAGE_ADDRESS:-127.0.0.1}:${GRIDSTAGE_PORT:-4222}:4222
    healthcheck:
      test: [CMD, gridstage, status]
      interval: 10s
      start_period: 2m

  # Jobs run here, and find what GRIDSTAGE_WORKER_BASE holds: by default, the image that compiles.
  worker:
    <<: *common
    image: ${GRIDSTAGE_IMAGE:-gridstage}-worker
    build:
      context: ${GRIDSTAGE_SOURCE:-.}
      args:
        BUILDER: ${GRIDSTAGE_BUILDER:-golang:1.26}
        BASE: ${GRIDSTAGE_WORKER_BASE:-}
    command: [worker, --join, "@/tokens/worker/token", --work-dir, /work, --drain-timeout, 30s, --slots, "${GRIDSTAGE_SLOTS:-2}"]
    init: true
    stop_grace_period: 1m # longer than the drain, so that the worker can hand its jobs back
    volumes: ["worker-token:/tokens/worker:ro", /work]
    networks: [gate]
    depends_on: {clock: {condition: service_healthy}}
    healthcheck:
      test: [CMD, gridstage, worker, --check, --work-dir, /work]
      interval: 60s

  bordeaux: {<<: *host, command: [site/bordeplage, batch/bordeplage, site/bordereau, batch/bordereau, site/borderline, batch/borderline]}
  grenoble: {<<: *host, command: [site/adonis, batch/adonis, site/edel, batch/edel, site/genepi, batch/genepi]}
  lille: {<<: *host, command: [site/chicon, batch/chicon, site/chimint, batch/chimint, site/chinqchint, batch/chinqchint, site/chirloute, batch/chirloute]}
  lyon: {<<: *host, command: [site/capricorne, batch/capricorne, site/sagittaire, batch/sagittaire]}
  nancy: {<<: *host, command: [site/sgraphene1, batch/sgraphene1, site/sgraphene2, batch/sgraphene2, site/sgraphene3, batch/sgraphene3, site/sgraphene4, batch/sgraphene4, site/sgriffon1, batch/sgriffon1, site/sgriffon2, batch/sgriffon2, site/sgriffon3, batch/sgriffon3]}
  orsay: {<<: *host, command: [site/netgear01, batch/netgear01, site/netgear02, batch/netgear02, site/netgear03, batch/netgear03, site/netgear04, batch/netgear04, site/netgear05, batch/netgear05, site/netgear06, batch/netgear06, site/netgear07, batch/netgear07, site/netgear08, batch/netgear08, site/procurve-bmc-09, batch/procurve-bmc-09, site/switch14, batch/switch14, site/switch15, batch/switch15, site/netgdx, batch/netgdx]}
  rennes: {<<: *host, command: [site/paradent, batch/paradent, site/paramount, batch/paramount, site/parapide, batch/parapide, site/parapluie, batch/parapluie]}
  sophia: {<<: *host, command: [site/helios, batch/helios, site/sol, batch/sol, site/suno, batch/suno]}
  toulouse: {<<: *host, command: [site/pastel, batch/pastel, site/violette, batch/violette]}
  schedulers: {<<: *host, command: [meta, koala, network, site/docker, batch/docker]}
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
