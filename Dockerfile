ARG BUILDER=docker.io/library/rust:1.95-bookworm
FROM ${BUILDER} AS build
ARG PROFILE=release
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/cargo --mount=type=cache,target=/src/target \
    CARGO_HOME=/cargo cargo rustc --locked --profile "$PROFILE" --bin evalyard -- -C target-feature=+crt-static \
    && install -s "target/$(echo "$PROFILE" | sed 's/^dev$/debug/')/evalyard" /evalyard

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /evalyard /usr/local/bin/evalyard
# Numeric, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/evalyard"]
