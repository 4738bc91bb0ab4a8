# A grid on a three-server NATS cluster, with workers that have a shell. The test
# puts the server's binary, its configuration and the credentials in ./nats.

x-common: &common
  image: ${GRIDSTAGE_IMAGE}
  pull_policy: never
  networks: [bus]

x-nats: &nats
  <<: *common
  entrypoint: [/nats/nats-server, --config, /nats/server.conf, --server_name]
  volumes: ["./nats:/nats:ro"]

services:
  nats1: {<<: *nats, command: [nats1]}
  nats2: {<<: *nats, command: [nats2]}
  nats3: {<<: *nats, command: [nats3]}

  clock:
    <<: *common
    command:
      - up
      - standing
      - --dir=/state
      - --listen=0.0.0.0:4222
      - --advertise=clock:4222
      - --bus=@/nats/urls
      - --bus-ca=/nats/cert.pem
      - --write-token=site:lab=/tokens/worker/token
      - --grace=20s
    environment: {GRIDSTAGE_GRID: /state}
    restart: on-failure
    volumes: ["state:/state", "worker-token:/tokens/worker", "./nats:/nats:ro"]
    networks: [bus, gate]
    ports: ["127.0.0.1::4222"]
    depends_on: [nats1, nats2, nats3]
    healthcheck: {test: [CMD, gridstage, status], interval: 1s, start_period: 10m}

  worker:
    <<: *common
    image: ${GRIDSTAGE_IMAGE}-worker
    command: [worker, --join, "@/tokens/worker/token", --slots, "4"]
    init: true
    volumes: ["worker-token:/tokens/worker:ro"]
    networks: [gate]
    depends_on: {clock: {condition: service_healthy}}

networks:
  bus: {internal: true}
  gate: {}

volumes:
  state: {}
  worker-token: {}
