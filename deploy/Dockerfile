# From the repository's root: docker build --file deploy/Dockerfile --tag agent-mcp-gateway .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package gateway-cli --package gateway-http

# Not distroless: /bin/sh watches over each stdio server, and the `repo` server runs git.
# Build on this image to add what your own servers need, such as Node or uv.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/gateway gateway
COPY --from=build /source/target/release/agent-mcp-gateway /source/target/release/gateway-http /usr/local/bin/
COPY docs /usr/local/share/gateway-manual

# The three files are found in the working directory.
WORKDIR /config
USER 10001:10001
ENV HOME=/var/lib/gateway \
    GATEWAY_HOST=0.0.0.0 \
    GATEWAY_STATE_DIR=/var/lib/gateway/state \
    GATEWAY_AUDIT_LOG=/var/lib/gateway/audit.jsonl
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
# tini reaps what servers leave behind.
ENTRYPOINT ["tini", "--"]
CMD ["gateway-http"]
