# INCEpTION, with its database, a Fuseki triple store and the service. See docs/deployment.md.
name: linkwright

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: local

services:
  linkwright:
    extends:
      file: compose.yaml
      service: linkwright
    environment:
      LINKWRIGHT_CONFIG: ""
      LINKWRIGHT_KB: http://fuseki:3030/kb/sparql
      LINKWRIGHT_PUBLIC_URL: http://linkwright:5000
    depends_on:
      fuseki:
        condition: service_healthy

  # Whoever reaches Fuseki can write to it, so its port is not published.
  fuseki:
    <<: *lasting
    build:
      context: fuseki
      dockerfile: ../fuseki.Dockerfile
    volumes:
      - fuseki:/fuseki

  # Its first visitor chooses the admin's password, so it starts on loopback.
  inception:
    <<: *lasting
    image: ${INCEPTION_IMAGE:?set it in .env to the image that INCEpTION's admin guide names}
    ports:
      - "${INCEPTION_PUBLISH:-127.0.0.1:8080}:8080"
    environment:
      INCEPTION_DB_URL: jdbc:mariadb://mariadb:3306/inception?useUnicode=true&characterEncoding=UTF-8
      INCEPTION_DB_USERNAME: inception
      INCEPTION_DB_PASSWORD: &password ${DATABASE_PASSWORD:?set it in .env, for example from openssl rand -hex 20}
      # By default it would take 80% of the machine's memory.
      JAVA_MEM_OPTS: -XX:MaxRAMPercentage=40
    volumes:
      - inception:/export
    depends_on:
      mariadb:
        condition: service_healthy

  mariadb:
    <<: *lasting
    image: mariadb:11.4
    command: [--character-set-server=utf8mb4, --collation-server=utf8mb4_bin]
    environment:
      MARIADB_DATABASE: inception
      MARIADB_USER: inception
      MARIADB_PASSWORD: *password
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
      MARIADB_AUTO_UPGRADE: "yes"
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      start_period: 2m
    volumes:
      - mariadb:/var/lib/mysql

volumes:
  data:
  fuseki:
  inception:
  mariadb:
