# BUILDER needs Go and a shell; scripts/builder-image makes one with no registry.
ARG BUILDER=golang:1.26
# BASE is what jobs find beside gridstage. In scratch that is nothing; empty means BUILDER.
ARG BASE=scratch

FROM ${BUILDER} AS build
COPY . /src
# The empty folders are for volumes, each of which takes the owner of its folder.
RUN CGO_ENABLED=0 go -C /src build -trimpath -ldflags=-s -o /out/root/usr/local/bin/gridstage ./cmd/gridstage && \
    cd /out && mkdir -m 1777 root/tmp && \
    mkdir -p user/state user/work user/tokens/bus user/tokens/host user/tokens/worker

FROM ${BASE:-$BUILDER}
COPY --from=build /out/root/ /
COPY --from=build --chown=65532:65532 /out/user/ /
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["gridstage"]
CMD ["--help"]
