# A durable mailq that delivers to Mailpit: docker compose up
#
#   mailq    http://127.0.0.1:8225
#   Mailpit  http://127.0.0.1:8025
#
# The default keys are public, so mailq takes them with Mailpit only. Put your own in a .env file beside this one.
services:
  mailq:
    build: .
    environment:
      MAILQ_ADMIN_KEY: ${MAILQ_ADMIN_KEY:-admin-key-for-trying-only}
      MAILQ_API_KEYS: ${MAILQ_API_KEYS:-app:app-key-for-trying-only}
      MAILQ_FROM: ${MAILQ_FROM:-app@example.com}
      MAILQ_SMTP_HOST: mailpit
      MAILQ_SMTP_PORT: "1025"
      MAILQ_SMTP_TLS: none # Mailpit has no certificate. Remove this line for a real relay.
    ports:
      - 127.0.0.1:8225:8225
    volumes:
      - mailq:/data
    depends_on:
      - mailpit
    restart: unless-stopped
    stop_grace_period: 30s # sends in flight get 25 s

  mailpit:
    image: axllent/mailpit
    ports:
      - 127.0.0.1:8025:8025
    restart: unless-stopped

volumes:
  mailq:
