# A cluster on one host. docs/operations.md says what goes into .env.
name: jevsite

x-jevsite: &jevsite
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://jevsite@postgres/jevsite
    # Apart from the URL, where some signs would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis/0

services:
  web:
    <<: *jevsite
    # For a TLS proxy on this host. Its forwarded headers are trusted, so nobody else may connect.
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }

  # Each worker runs its own beat, and every job is safe to run twice: no single beat can fail.
  worker:
    <<: *jevsite
    command: ["worker"]
    deploy: { replicas: 2 }
    healthcheck: { disable: true }
    depends_on:
      # Once it is healthy, it has migrated the database.
      web: { condition: service_healthy }

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: jevsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "jevsite"]
      interval: 5s
      retries: 12

  # It carries only nudges, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""]

volumes:
  postgres:
