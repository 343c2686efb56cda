FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/jevsite \
    && /opt/jevsite/bin/pip install --no-cache-dir --constraint constraints.txt .
# The encoder goes into the image, so that a container downloads nothing when it starts.
ENV HF_HOME=/opt/jevsite/models
RUN /opt/jevsite/bin/python -I -c "from routing.student.encoder import load_encoder; load_encoder()"

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 jevsite && install -d -o jevsite -m 700 /data
COPY --from=build /opt/jevsite /opt/jevsite
ENV PATH=/opt/jevsite/bin:$PATH \
    HF_HOME=/opt/jevsite/models \
    JEVSITE_DATA_DIR=/data \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=15s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["jevsite"]
CMD ["serve", "--host", "0.0.0.0"]
