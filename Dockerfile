# A worker for the project in PROJECT, a folder of the build context. tests/deployment runs these commands too.
FROM python:3.13.7-slim-bookworm AS build
ENV UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY . /src
RUN pip install --quiet --constraint constraints.txt uv
RUN uv venv --quiet /opt/jalon
RUN uv pip install --quiet --python /opt/jalon --constraint constraints.txt '.[postgres]'

FROM python:3.13.7-slim-bookworm
ARG PROJECT=examples/shop
RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/jalon jalon
COPY --from=build /opt/jalon /opt/jalon
COPY $PROJECT /project
ENV PATH=/opt/jalon/bin:$PATH JALON_HOME=/var/lib/jalon
WORKDIR /project
USER jalon
HEALTHCHECK --interval=30s --timeout=20s --start-period=30s CMD ["python", "-m", "jalon.starter.health"]
CMD ["jalon", "worker"]
