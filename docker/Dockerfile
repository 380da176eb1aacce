# The images of the server and of the agent. From the root of the repository:
#
#   docker build -f docker/Dockerfile --target server -t allocwatch-server .
#   docker build -f docker/Dockerfile --target agent -t allocwatch-agent .
#
# `--build-context executable=build` takes build/allocwatch instead of compiling.

FROM docker.io/nvidia/cuda:13.0.0-devel-ubuntu22.04 AS cuda

FROM docker.io/library/debian:12-slim AS build
WORKDIR /src
COPY scripts/common.sh scripts/
RUN bash -c 'source scripts/common.sh && install_packages "${build_packages[@]}"'
COPY . .
ARG PRESET=default
RUN --mount=type=bind,from=cuda,source=/usr/local/cuda-13.0,target=/usr/local/cuda \
    --mount=type=cache,target=/root/.cache/ccache \
    bash -euo pipefail -c 'source scripts/common.sh && build "$PRESET" allocwatch \
      -DALLOCWATCH_TESTS=OFF -DALLOCWATCH_BENCH=OFF -DCMAKE_REQUIRE_FIND_PACKAGE_CUDAToolkit=ON' \
    && strip build/allocwatch

FROM scratch AS executable
COPY --from=build /src/build/allocwatch /

# A new Docker volume takes the owner and mode of the folder that it covers.
FROM docker.io/library/debian:12-slim AS runtime
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/allocwatch allocwatch \
    && install -d -m 700 -o allocwatch -g allocwatch /var/lib/allocwatch /var/lib/allocwatch-join \
    && install -d -m 1777 /run/lock/allocwatch
COPY LICENSE /usr/share/doc/allocwatch/
COPY --from=executable /allocwatch /usr/local/bin/
ENV ALLOCWATCH_DATA=/var/lib/allocwatch
ENTRYPOINT ["allocwatch"]

FROM runtime AS agent
# The NVIDIA Container Toolkit mounts the host's driver: CUDA and OpenCL, and NVML.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
VOLUME /var/lib/allocwatch
CMD ["agent"]

FROM runtime AS server
# For webhooks over HTTPS.
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
VOLUME /var/lib/allocwatch
EXPOSE 7443 7444
CMD ["server"]
