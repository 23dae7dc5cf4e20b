# docker compose up                              one service on localhost:8000, with its store on a volume
# docker compose --profile cluster up proxy      two replicas on localhost:8080, with an S3 store, PostgreSQL and Dask
#
# Ports are published on loopback only, which is why keys are optional. Before you publish one more widely, set
# ODDSMITH_API_KEYS and remove ODDSMITH_ALLOW_NO_KEYS.
name: oddsmith

x-image: &image
  build: .
  init: true
  restart: unless-stopped

x-access: &access
  ODDSMITH_API_KEYS: ${ODDSMITH_API_KEYS:-}
  ODDSMITH_PREDICT_KEYS: ${ODDSMITH_PREDICT_KEYS:-}
  ODDSMITH_ALLOW_NO_KEYS: "true"

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:-oddsmith}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:-for-this-network-only}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1

x-sources: &sources
  - ${SOURCES_FOLDER:-./examples}:/sources:ro

x-replica: &replica
  <<: *image
  profiles: [cluster]
  stop_grace_period: 45s
  environment:
    <<: [*access, *s3-client]
    ODDSMITH_STORE: s3://oddsmith/store
    ODDSMITH_DATABASE: postgresql://oddsmith:${POSTGRES_PASSWORD:-for-this-network-only}@postgres/oddsmith
    ODDSMITH_SOURCES: /sources
    ODDSMITH_DASK_SCHEDULER: tcp://dask-scheduler:8786
  volumes: *sources
  depends_on:
    s3: { condition: service_healthy }
    postgres: { condition: service_healthy }
    dask-worker: { condition: service_started }

x-dask: &dask
  <<: *image
  profiles: [cluster]
  healthcheck: { disable: true }

services:
  oddsmith:
    <<: *image
    stop_grace_period: 45s
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["model_store:/model_store"]

  proxy:
    profiles: [cluster]
    image: caddy:2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    configs: [{ source: proxy, target: /etc/caddy/Caddyfile }]
    depends_on:
      replica-1: { condition: service_healthy }
      replica-2: { condition: service_healthy }

  replica-1: *replica
  replica-2: *replica

  s3:
    profiles: [cluster]
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -s3 -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck: # Creates the bucket, and passes once it exists.
      test: >-
        echo s3.bucket.list | weed shell | grep -q oddsmith ||
        { echo s3.bucket.create -name oddsmith | weed shell; false; }
      interval: 1m
      start_period: 1m
      start_interval: 2s

  postgres:
    profiles: [cluster]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: oddsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-for-this-network-only}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: # Over TCP, since the server that only sets the database up listens on a socket.
      test: pg_isready --host 127.0.0.1 --username oddsmith
      interval: 1m
      start_period: 1m
      start_interval: 2s

  dask-scheduler:
    <<: *dask
    command: dask scheduler --no-dashboard

  dask-worker:
    <<: *dask
    command: dask worker tcp://dask-scheduler:8786 --no-dashboard
    deploy: { replicas: 2 }
    environment: *s3-client
    volumes: *sources
    depends_on: [dask-scheduler]

configs:
  proxy:
    content: |
      {
        admin off
      }
      :8080 {
        reverse_proxy replica-1:8000 replica-2:8000 {
          header_up -Expect
          lb_policy least_conn
          lb_try_duration 5s
          health_uri /health
          health_interval 2s
          health_headers {
            Host localhost
          }
          transport http {
            keepalive 60s
          }
        }
      }

volumes:
  model_store:
  postgres:
  s3:
