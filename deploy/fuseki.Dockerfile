# Apache Jena Fuseki with fuseki/config.ttl. Apache publishes a jar, but no image.

FROM maven:3.9-eclipse-temurin-21 AS download
RUN mvn --batch-mode --quiet dependency:copy -Dmdep.stripVersion -DoutputDirectory=/opt/fuseki \
    -Dartifact=org.apache.jena:jena-fuseki-server:5.6.0


FROM eclipse-temurin:21-jre-noble
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 10001 --group 10001 /fuseki
COPY --from=download /opt/fuseki /opt/fuseki
COPY config.ttl /opt/fuseki/
USER 10001:10001
WORKDIR /fuseki
VOLUME /fuseki
EXPOSE 3030
HEALTHCHECK --interval=5s --start-period=2m \
    CMD ["curl", "--fail", "--silent", "http://127.0.0.1:3030/kb/sparql?query=ASK%7B%7D"]
CMD ["java", "-jar", "/opt/fuseki/jena-fuseki-server.jar", "--config", "/opt/fuseki/config.ttl"]
