# The whole stack on one machine. See docs/deploy.md.
name: streamrec

x-settings: &settings
  STREAMREC_KAFKA: kafka:19092
  STREAMREC_REDIS_URL: redis://redis:6379
  STREAMREC_REDIS_PASSWORD: &redis-password ${STREAMREC_REDIS_PASSWORD:?set it, for example to the output of openssl rand -hex 24}

x-streamrec: &streamrec
  build: {context: ., dockerfile: deploy/image/Dockerfile}
  environment: *settings
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging {driver: local} # it rotates its files

services:
  kafka:
    image: apache/kafka:4.1.2
    environment:
      CLUSTER_ID: c3RyZWFtcmVjLWRvY2tlcg
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_LISTENERS: STACK://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" # streamrec creates them, with the right retention
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s
      start_period: 2m
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging

  redis:
    image: redis:7.4-alpine
    command: [
      redis-server,
      --bind, 0.0.0.0,
      --port, "6379",
      --requirepass, *redis-password,
      --dir, /data,
      --appendonly, "yes",
      --maxmemory, "${REDIS_MAXMEMORY:-2gb}",
      --maxmemory-policy, noeviction,
      --notify-keyspace-events, Km,
    ]
    environment:
      REDISCLI_AUTH: *redis-password
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      timeout: 5s
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging

  worker:
    <<: *streamrec
    command: [worker, --host, 0.0.0.0, --port, "9100"]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, probe, "9100", /health]
      interval: 10s
      timeout: 5s
      start_period: 2m

  api:
    <<: *streamrec
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      STREAMREC_TOKEN: ${STREAMREC_TOKEN:?set it, for example to the output of openssl rand -hex 24}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, probe, "8000", /health/live]
      interval: 10s
      timeout: 5s
      start_period: 2m

  evaluation:
    <<: *streamrec
    command: [evaluate, --every, 1h]

  traffic:
    <<: *streamrec
    profiles: [simulated]
    command: [simulate, --past-days, "1", --rate, "5"]
    restart: "no"

volumes:
  kafka:
  redis:
