# Any base with glibc 2.28, Python 3.11 to 3.14 and its venv module will do. The CEL library has no wheel for musl.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY requirements/build.txt requirements/runtime.txt ./
RUN python3 -m venv /opt/build \
 && python3 -m venv --without-pip /opt/exporter \
 && /opt/build/bin/pip install --no-cache-dir --require-hashes -r build.txt \
 && /opt/build/bin/pip --python /opt/exporter install --no-cache-dir --require-hashes -r runtime.txt
COPY pyproject.toml README.md ./
COPY exporter exporter
RUN /opt/build/bin/hatchling build -t wheel \
 && /opt/build/bin/pip --python /opt/exporter install --no-cache-dir --no-deps dist/*.whl

FROM ${BASE_IMAGE}
COPY --from=build /opt/exporter /opt/exporter
ENV PATH=/opt/exporter/bin:/usr/local/bin:/usr/bin:/bin PPE_HOST=0.0.0.0
USER 65534:65534
EXPOSE 10742
ENTRYPOINT ["pending-pods-exporter"]
