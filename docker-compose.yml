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

x-on-cluster: &on-cluster
  profiles: [cluster]
  environment: &cluster-settings
    <<: *settings
    STREAMREC_REDIS_URL: redis://redis-cluster:6379 # every node has this name
  networks: [default, cluster]
  depends_on:
    kafka: {condition: service_healthy}
    cluster-form: {condition: service_completed_successfully}

x-node: &node
  profiles: [cluster]
  image: &node-image redis:8.8-alpine
  command: [
    redis-server,
    --bind, 0.0.0.0,
    --port, "6379",
    --requirepass, *redis-password,
    --masterauth, *redis-password,
    --dir, /data,
    --appendonly, "yes",
    --maxmemory, "${REDIS_MAXMEMORY:-2gb}",
    --maxmemory-policy, noeviction,
    --notify-keyspace-events, Km,
    --cluster-enabled, "yes",
    --cluster-node-timeout, "5000",
    --cluster-require-full-coverage, "no",
  ]
  environment: &redis-cli
    REDISCLI_AUTH: *redis-password
  healthcheck: &redis-health
    test: [CMD, redis-cli, -e, -p, "6379", ping]
    interval: 5s
    timeout: 5s
    start_period: 5m
  restart: unless-stopped
  stop_grace_period: 1m
  logging: *logging

services:
  kafka:
    image: apache/kafka:4.4.0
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
    environment: *redis-cli
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck: *redis-health
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging

  worker: &worker
    <<: *streamrec
    command: [worker, --host, 0.0.0.0, --port, "9100"]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, probe, "9100", /health]
      interval: 10s
      timeout: 5s
      start_period: 2m

  api: &api
    <<: *streamrec
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      STREAMREC_TOKEN: &token ${STREAMREC_TOKEN:?set it, for example to the output of openssl rand -hex 24}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, probe, "8000", /health/live]
      interval: 10s
      timeout: 5s
      start_period: 2m

  evaluation: &evaluation
    <<: *streamrec
    command: [evaluate, --every, 1h]

  traffic:
    <<: *streamrec
    profiles: [simulated]
    command: [simulate, --past-days, "1", --rate, "5"]
    restart: "no"

  follower:
    <<: *streamrec
    profiles: [lemmy]
    command: [follow, lemmy]
    environment:
      <<: *settings
      STREAMREC_POSTGRES_URL: ${STREAMREC_POSTGRES_URL:-}
      STREAMREC_DATA_DIR: /var/lib/streamrec
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["follower:/var/lib/streamrec"]

  # The `cluster` profile. Nodes find each other by the addresses they have stored, even when they
  # announce host names, so each has a fixed one.
  node-1:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.11, aliases: [redis-cluster]}}
    volumes: ["node-1:/data"]
  node-2:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.12, aliases: [redis-cluster]}}
    volumes: ["node-2:/data"]
  node-3:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.13, aliases: [redis-cluster]}}
    volumes: ["node-3:/data"]
  node-4:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.14, aliases: [redis-cluster]}}
    volumes: ["node-4:/data"]
  node-5:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.15, aliases: [redis-cluster]}}
    volumes: ["node-5:/data"]
  node-6:
    <<: *node
    networks: {cluster: {ipv4_address: 10.79.79.16, aliases: [redis-cluster]}}
    volumes: ["node-6:/data"]

  cluster-form:
    profiles: [cluster]
    image: *node-image
    command: [
      sh, /opt/form,
      "10.79.79.11:6379", "10.79.79.12:6379", "10.79.79.13:6379",
      "10.79.79.14:6379", "10.79.79.15:6379", "10.79.79.16:6379",
    ]
    environment: *redis-cli
    networks: [cluster]
    volumes: ["./deploy/cluster/form:/opt/form:ro"]
    depends_on:
      node-1: &healthy {condition: service_healthy}
      node-2: *healthy
      node-3: *healthy
      node-4: *healthy
      node-5: *healthy
      node-6: *healthy

  cluster-worker:
    <<: [*on-cluster, *worker]

  cluster-api:
    <<: [*on-cluster, *api]
    environment: {<<: *cluster-settings, STREAMREC_TOKEN: *token}
    ports: ["127.0.0.1:8001:8000"]

  cluster-evaluation:
    <<: [*on-cluster, *evaluation]

networks:
  cluster:
    ipam: # other containers get addresses from the upper half
      config: [{subnet: 10.79.79.0/24, ip_range: 10.79.79.128/25}]

volumes:
  kafka:
  redis:
  follower:
  node-1:
  node-2:
  node-3:
  node-4:
  node-5:
  node-6:
