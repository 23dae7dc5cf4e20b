FROM python:3.11-slim-trixie AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /build
# `extras` adds S3, PostgreSQL and Dask; `service` leaves them out.
ARG PINS=extras
COPY requirements/${PINS}.txt pins.txt
RUN python -m venv /opt/oddsmith && /opt/oddsmith/bin/pip install --requirement pins.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/oddsmith/bin/pip install --no-deps .

FROM python:3.11-slim-trixie
# Arrow reads the system's time zones, where names such as US/Eastern are a package of their own.
RUN apt-get update && apt-get install --yes --no-install-recommends tzdata-legacy && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home oddsmith && install -d -o oddsmith /model_store
COPY --from=build /opt/oddsmith /opt/oddsmith
ENV PATH=/opt/oddsmith/bin:$PATH ODDSMITH_HOST=0.0.0.0 ODDSMITH_STORE=/model_store
USER 10001
WORKDIR /home/oddsmith
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD python -c "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(p) if (p := os.getenv('ODDSMITH_PORT', '')).isdigit() else 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"
CMD ["oddsmith", "serve"]
