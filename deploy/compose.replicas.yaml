# Two web replicas behind TLS, and a worker, on PostgreSQL. See docs/deployment.md.
name: linkwright

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: local

x-replica: &replica
  extends:
    file: compose.yaml
    service: linkwright
  ports: !reset []
  environment:
    LINKWRIGHT_PUBLIC_URL: https://${LINKWRIGHT_DOMAIN:?set it in .env to this machine's DNS name}
    LINKWRIGHT_DATABASE_URL: postgresql://linkwright:${DATABASE_PASSWORD}@postgres/linkwright
    LINKWRIGHT_WORKER: "false"
  depends_on:
    postgres:
      condition: service_healthy

services:
  # The data volume holds only indexes here. Sharing it builds them once.
  linkwright: *replica
  linkwright-2:
    <<: *replica
  worker:
    <<: *replica
    command: [linkwright, worker]
    # It has no port. The replicas' /health says "degraded" while no worker runs.
    healthcheck:
      disable: true

  proxy:
    <<: *lasting
    image: caddy:2.11
    ports:
      - "443:443"
    environment:
      LINKWRIGHT_DOMAIN: ${LINKWRIGHT_DOMAIN}
      CADDY_TLS: ${CADDY_TLS:-}
      LINKWRIGHT_UPSTREAMS: linkwright:5000 linkwright-2:5000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - ./config:/etc/linkwright:ro
      - certificates:/data

  postgres:
    <<: *lasting
    image: postgres:17
    environment:
      POSTGRES_USER: linkwright
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env, for example from openssl rand -hex 20}
    healthcheck:
      # Over TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, linkwright]
      interval: 5s
      start_period: 1m
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  data:
  certificates:
  postgres:
