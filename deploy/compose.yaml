# The service alone. The other Compose files extend it. See docs/deployment.md.
name: linkwright

services:
  linkwright:
    build: ..
    restart: unless-stopped
    # A clean stop takes up to 13 s.
    stop_grace_period: 20s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports:
      - "${LINKWRIGHT_PUBLISH:-127.0.0.1:5000}:5000"
    environment:
      LINKWRIGHT_CONFIG: /config/linkwright.toml
      LINKWRIGHT_PUBLIC_URL: ${LINKWRIGHT_PUBLIC_URL:-http://localhost:5000}
      LINKWRIGHT_TOKEN: ${LINKWRIGHT_TOKEN:-}
    volumes:
      - ./config:/config:ro
      - data:/data
    # Docker's default log grows without limit.
    logging:
      driver: local

volumes:
  data:
