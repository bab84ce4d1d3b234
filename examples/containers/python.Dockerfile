# In a checkout, after `make dist-all`: docker build -f examples/containers/python.Dockerfile .
FROM python:3.11-slim AS build
WORKDIR /app
COPY dist/dagstack_config-*.whl wheels/
# pip picks the wheel for the image. Without --no-index, it might take the earlier package of this name from PyPI.
RUN python -m venv venv \
 && venv/bin/pip download --no-index --no-deps --find-links wheels --dest chosen dagstack-config \
 && venv/bin/pip install --no-cache-dir chosen/*.whl

FROM python:3.11-slim
WORKDIR /app
COPY --from=build /app/venv venv
COPY examples/python/main.py examples/config/*.yaml ./
ENV DAGSTACK_ENV=production
USER 65534
CMD ["venv/bin/python", "main.py", "app-config.yaml"]
