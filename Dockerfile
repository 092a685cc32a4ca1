FROM python:3.14 AS build
COPY --from=node:26 /usr/local/ /opt/node/
ENV PATH=$PATH:/opt/node/bin
COPY . /source
RUN python -m venv /opt/linky \
    && /opt/linky/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[resnet]'

FROM python:3.14-slim
COPY --from=build /opt/linky /opt/linky
RUN useradd --create-home --uid 1000 linky && install -d -o linky -g linky -m 700 /data
# numba's cache and the ResNet weights go into the volume, which is writable and outlives the container.
ENV PATH=/opt/linky/bin:$PATH LINKY_HOME=/data NUMBA_CACHE_DIR=/data/numba HF_HOME=/data/huggingface
USER linky
WORKDIR /home/linky
VOLUME /data
EXPOSE 8000
CMD ["linky", "serve", "--host", "0.0.0.0"]
