# Copy .env.example to .env, fill it in, then: docker compose up --build --detach
name: tastemap

x-password: &password ${POSTGRES_PASSWORD:?set it in .env, such as to the output of openssl rand -hex 32}

x-settings: &settings
  # The password stays out of the URL, where characters such as @ and / would need escaping.
  TASTEMAP_DATABASE_URL: postgresql://tastemap@postgres/tastemap
  PGPASSWORD: *password
  TASTEMAP_RETRAIN_CRON: ${TASTEMAP_RETRAIN_CRON:-}
  TASTEMAP_TIMEZONE: ${TASTEMAP_TIMEZONE:-}
  TASTEMAP_KEEP_MODELS: ${TASTEMAP_KEEP_MODELS:-}
  TASTEMAP_KEEP_LOGS_DAYS: ${TASTEMAP_KEEP_LOGS_DAYS:-}
  TASTEMAP_CONVERSION_WINDOW_DAYS: ${TASTEMAP_CONVERSION_WINDOW_DAYS:-}
  TASTEMAP_PUBLIC_LISTS_PER_HOUR: ${TASTEMAP_PUBLIC_LISTS_PER_HOUR:-}
  TASTEMAP_DASK_SCHEDULER: ${TASTEMAP_DASK_SCHEDULER:-}
  TASTEMAP_LOG_LEVEL: ${TASTEMAP_LOG_LEVEL:-}

x-tastemap: &tastemap
  build: .
  init: true
  environment: *settings
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: tastemap
      POSTGRES_DB: tastemap
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tastemap]
      interval: 2s
      retries: 30

  migrate:
    <<: *tastemap
    command: [tastemap, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *tastemap
    command: [tastemap, serve, --host, 0.0.0.0, --port, "8000", --workers, "${API_WORKERS:-2}", --no-scheduler]
    environment:
      <<: *settings
      TASTEMAP_API_KEY: ${TASTEMAP_API_KEY:?set it in .env, such as to the output of openssl rand -hex 32}
      TASTEMAP_READ_KEY: ${TASTEMAP_READ_KEY:-}
      TASTEMAP_PUBLIC_ATTRIBUTES: ${TASTEMAP_PUBLIC_ATTRIBUTES:-}
      TASTEMAP_CORS_ORIGINS: ${TASTEMAP_CORS_ORIGINS:-}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    stop_grace_period: 35s  # requests in flight get 30
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  scheduler:
    <<: *tastemap
    command: [tastemap, scheduler]

volumes:
  postgres:
