# Build from the project's root: docker build -f docker/Dockerfile -t onomast .
FROM python:3.12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY pyproject.toml README.md ./
COPY shared shared
COPY workers workers
RUN python -m venv /opt/onomast && /opt/onomast/bin/pip install --no-cache-dir ".[nif,parquet,pdf]"

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home onomast
COPY --from=build /opt/onomast /opt/onomast
# numba caches compiled kernels beside their source by default, where this user cannot write.
ENV PATH=/opt/onomast/bin:$PATH NUMBA_CACHE_DIR=/home/onomast/.cache/numba PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/onomast
EXPOSE 8642
ENTRYPOINT ["onomast"]
CMD ["--help"]
