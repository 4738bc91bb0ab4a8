# BUILDER needs Go and a shell; scripts/builder-image makes one with no registry.
ARG BUILDER=golang:1.26
# BASE is what jobs find beside gridstage. In scratch that is nothing.
ARG BASE=scratch

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/root/usr/local/bin/gridstage ./cmd/gridstage
# A new volume takes its owner from the folder that it is mounted on.
RUN cd /out && mkdir -m 1777 root/tmp && \
    mkdir -p user/state user/work user/tokens/bus user/tokens/host user/tokens/worker

FROM ${BASE}
COPY --from=build /out/root/ /
COPY --from=build --chown=65532:65532 /out/user/ /
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["gridstage"]
CMD ["--help"]
