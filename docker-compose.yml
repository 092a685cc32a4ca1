# The production set-up. Copy .env.example to .env first, and see docs/hosting.md.
name: linky

x-linky: &linky
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - home:/data
  environment:
    DATABASE_URL: postgres://linky:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/linky
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    ELASTICSEARCH_URL: http://elastic:${ELASTIC_PASSWORD:?set it in .env}@elasticsearch:9200
    LINKY_URL: ${LINKY_URL:-http://127.0.0.1:${LINKY_PORT:-8000}}
    LINKY_PULSE_FILE: /tmp/pulse
    # These are passed on only if they are set.
    EMAIL_URL:
    S3_URL:
    LINKY_CACHE_GB:
    LINKY_FROM_EMAIL:
    LINKY_JOB_NICE:
    LINKY_MODELS:
    LINKY_OPEN_SIGNUP:
    LINKY_PROXIES:
    LINKY_RUNNING_JOBS:
    LINKY_SECRET_KEY:
    LINKY_STALE_SECONDS:
    LINKY_STORAGE_GB:
    LINKY_WEB_PROCESSES:
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
    # Linky need not wait for it: the database answers searches meanwhile.
    elasticsearch:
      condition: service_started

x-checks: &checks
  interval: 10s
  timeout: 5s
  retries: 5
  start_period: 2m

x-worker: &worker
  <<: *linky
  healthcheck:
    <<: *checks
    test: [CMD-SHELL, 'test -n "$$(find "$$LINKY_PULSE_FILE" -mmin -2)"']

services:
  web:
    <<: *linky
    command: [linky, serve, --only, web, --host, 0.0.0.0]
    ports:
      - ${LINKY_BIND:-127.0.0.1}:${LINKY_PORT:-8000}:8000
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  short-worker:
    <<: *worker
    command: [linky, serve, --only, short]

  long-worker:
    <<: *worker
    command: [linky, serve, --only, long]

  sweep:
    <<: *worker
    command: [linky, serve, --only, sweep]

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: linky
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *checks
      # Over TCP, which is closed until the first start has made the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=linky]

  redis:
    image: redis:8
    restart: unless-stopped
    # Nothing is saved: a message only wakes a worker, and the sweep sends it again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  elasticsearch:
    # Not older than the minor version of the client in constraints.txt.
    image: docker.elastic.co/elasticsearch/elasticsearch:9.6.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?set it in .env}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes:
      - elasticsearch:/usr/share/elasticsearch/data
    healthcheck:
      <<: *checks
      test:
        - CMD-SHELL
        - curl -fs -u "elastic:$$ELASTIC_PASSWORD" "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=3s"

volumes:
  home:
  postgres:
  elasticsearch:
