FROM python:3.14-slim AS build
# `--build-arg EXTRAS=dask` for fits on a Dask cluster.
ARG EXTRAS=
WORKDIR /source
COPY pyproject.toml README.md ./
COPY service service
COPY migrations migrations
RUN python -m venv /opt/tastemap \
    && /opt/tastemap/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.14-slim
RUN useradd --create-home --uid 10001 tastemap
COPY --from=build /opt/tastemap /opt/tastemap
ENV PATH=/opt/tastemap/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/tastemap
RUN python -m tastemap.models.precompile
EXPOSE 8000
CMD ["tastemap", "serve", "--host", "0.0.0.0"]
