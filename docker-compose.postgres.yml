# Two mailq nodes on one PostgreSQL, delivering to Mailpit: docker compose -f docker-compose.postgres.yml up
#
#   mailq    http://127.0.0.1:8225 and http://127.0.0.1:8226
#   Mailpit  http://127.0.0.1:8025
#
# The default keys and password are public, and mailq takes those keys with Mailpit only.
# Put your own in a .env file beside this one.
x-node: &node
  build: .
  environment:
    MAILQ_DATABASE: postgres://mailq@postgres/mailq
    PGPASSWORD: ${POSTGRES_PASSWORD:-for-trying-only} # apart from the URL, it needs no percent-encoding
    MAILQ_ADMIN_KEY: ${MAILQ_ADMIN_KEY:-admin-key-for-trying-only}
    MAILQ_API_KEYS: ${MAILQ_API_KEYS:-app:app-key-for-trying-only}
    MAILQ_FROM: ${MAILQ_FROM:-app@example.com}
    MAILQ_SMTP_HOST: mailpit
    MAILQ_SMTP_PORT: "1025"
    MAILQ_SMTP_TLS: none # Mailpit has no certificate. Remove this line for a real relay.
  depends_on:
    postgres:
      condition: service_healthy
    mailpit:
      condition: service_started
  restart: unless-stopped
  stop_grace_period: 30s # sends in flight get 25 s

services:
  mailq-1:
    <<: *node
    ports:
      - 127.0.0.1:8225:8225

  mailq-2:
    <<: *node
    ports:
      - 127.0.0.1:8226:8225

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: mailq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-for-trying-only}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket before it restarts.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=mailq"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit
    ports:
      - 127.0.0.1:8025:8025
    restart: unless-stopped

volumes:
  postgres:
