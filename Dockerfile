# Any Debian-based image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY . .
# The installer stays behind in this stage.
RUN python3 -m venv /opt/installer \
    && python3 -m venv --without-pip /opt/aucmon \
    && /opt/installer/bin/pip --python /opt/aucmon/bin/python install --no-cache-dir \
        --constraint constraints.txt '.[postgres,mysql,clickhouse,trino]'

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /var/lib/aucmon --shell /usr/sbin/nologin aucmon \
    && install -d -o aucmon -g aucmon -m 700 /var/lib/aucmon
COPY --from=build /opt/aucmon /opt/aucmon
COPY config/docker/healthcheck.py /opt/aucmon/healthcheck.py
# A large first load spills to TMPDIR, and the volume is the place that is sized for it.
ENV PATH=/opt/aucmon/bin:/usr/local/bin:/usr/bin:/bin \
    AUCMON_STATE=sqlite:////var/lib/aucmon/aucmon.db \
    AUCMON_LISTEN=0.0.0.0:23917 \
    TMPDIR=/var/lib/aucmon
# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/aucmon
VOLUME /var/lib/aucmon
EXPOSE 23917
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["python", "/opt/aucmon/healthcheck.py"]
ENTRYPOINT ["aucmon"]
CMD ["run", "-c", "/etc/aucmon/aucmon.yaml"]
