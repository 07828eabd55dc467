FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /ganglion ./cmd/ganglion && mkdir /empty

# This has certificates and an unprivileged user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /ganglion /usr/local/bin/ganglion
COPY --from=build --chown=65532:65532 /empty /bot
USER 65532:65532
WORKDIR /bot
VOLUME /bot
HEALTHCHECK --interval=30s --timeout=15s --start-period=1m CMD ["ganglion", "status"]
ENTRYPOINT ["ganglion"]
CMD ["run"]
