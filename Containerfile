# Both programs, from the package that scripts/package builds. docs/installing.md has the commands.
FROM debian:12-slim

COPY assay_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends /tmp/assay_*.deb ca-certificates libpq5 \
 && rm -rf /tmp/assay_*.deb /var/lib/apt/lists/*

# For the NVIDIA container toolkit, which mounts the driver's libraries.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /var/lib/assay
CMD ["assay", "--help"]
