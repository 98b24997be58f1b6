# The service, with CPU-only torch and the embedding model, so that it runs offline.
# See docs/deployment.md.

# Any Debian image whose `python` is 3.11, with venv and pip.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
# LightGBM needs libgomp. tini passes signals on, which a process 1 would otherwise ignore.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 tini \
    && rm -rf /var/lib/apt/lists/*


FROM base AS build
ENV UV_PYTHON=/opt/linkwright/bin/python UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 HF_HOME=/opt/hub
WORKDIR /src
RUN python -m venv --without-pip /opt/linkwright \
    && python -m pip install --no-cache-dir --target /opt/uv uv==0.14.0
COPY deploy/requirements.txt ./
# One of uv's torch backends. Empty takes the default build, with gigabytes of GPU libraries.
ARG TORCH=cpu
RUN /opt/uv/bin/uv pip install ${TORCH:+--torch-backend "$TORCH"} --requirement requirements.txt

# To use another model, name it here and in the setting `embeddings`.
ARG EMBEDDINGS=sentence-transformers/all-MiniLM-L6-v2
RUN /opt/linkwright/bin/python -c \
    "import os, sentence_transformers as s; s.SentenceTransformer(os.environ['EMBEDDINGS'])"

COPY setup.cfg pyproject.toml README.md LICENSE ./
COPY kb kb/
COPY recommender recommender/
RUN /opt/uv/bin/uv pip install --no-deps . && /opt/uv/bin/uv pip check
# Only the converted model is shipped, so that no container spends time and memory on converting.
RUN /opt/linkwright/bin/python -P -c \
    "import os, recommender.linking.embeddings.manager as m; m.preinstall(os.environ['EMBEDDINGS'])"


FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data linkwright \
    && install --directory --owner linkwright --group linkwright --mode 700 /data
COPY --from=build /opt/linkwright /opt/linkwright
# Off loopback the service requires a token, and generates one unless LINKWRIGHT_TOKEN is set.
ENV PATH=/opt/linkwright/bin:$PATH \
    HOME=/data \
    HF_HUB_OFFLINE=1 \
    LINKWRIGHT_DATA_DIR=/data \
    LINKWRIGHT_HOST=0.0.0.0 \
    LINKWRIGHT_PORT=5000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 5000
# The first start indexes the knowledge bases, which can take minutes.
HEALTHCHECK --interval=15s --timeout=10s --start-period=30m CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['LINKWRIGHT_PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
STOPSIGNAL SIGTERM
ENTRYPOINT ["tini", "-s", "--"]
CMD ["linkwright", "serve"]
