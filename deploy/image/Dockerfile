# From the repository's root: docker build -f deploy/image/Dockerfile -t streamrec:0.1.0 .

# This stage has a compiler, for any dependency that lacks a wheel for the platform.
FROM python:3.14-bookworm AS build
WORKDIR /src
COPY README.md constraints.txt pyproject.toml ./
COPY streamrec streamrec
RUN python -m venv /opt/streamrec && /opt/streamrec/bin/pip install --no-cache-dir -c constraints.txt '.[postgres]'
RUN mkdir /empty

FROM python:3.14-slim-bookworm
COPY --from=build /opt/streamrec /opt/streamrec
# The evaluation replays events through a temporary store.
COPY --from=redis:7.4-bookworm /usr/local/bin/redis-server /usr/local/bin/
COPY deploy/image/entrypoint deploy/image/probe /opt/streamrec/bin/
ENV PATH=/opt/streamrec/bin:$PATH
ENV HOME=/tmp
ENV PYTHONUNBUFFERED=1
# Numba keys its cache on the CPU. Code for the generic one is found on every machine.
ENV NUMBA_CPU_NAME=generic
ENV NUMBA_CACHE_DIR=/tmp/numba
RUN NUMBA_CACHE_DIR=/opt/streamrec/numba python -m streamrec.ranking.warm_up
RUN chmod -R a+rX /opt/streamrec/numba
# A new volume takes its owner from this folder.
COPY --from=build --chown=10001:10001 /empty /var/lib/streamrec
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["/opt/streamrec/bin/entrypoint"]
CMD ["--help"]
