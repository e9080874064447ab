# quorum-drill with the lab's programs, for amd64 or arm64. docs/install.md says how to run it.
# It has what simulated nodes need. That page also says what to add for real nodes.
FROM node:20-trixie-slim AS base

FROM base AS build
ARG QUORUM_DRILL_KUBERNETES_MIRROR
ARG QUORUM_DRILL_ETCD_MIRROR
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund
RUN node scripts/download-programs.js /opt/programs
RUN node scripts/package.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
RUN mkdir /opt/quorum-drill && cp -a --parents package.json bin dist fixtures/lab node_modules /opt/quorum-drill

FROM base
# Each lab host makes its own SSH key, and the image should carry none.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap iproute2 openssh-server \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
COPY --from=build /opt/programs /opt/programs
COPY --from=build /opt/quorum-drill /opt/quorum-drill
# Group 0 may write, since OpenShift runs a pod as any user of that group.
RUN ln -s /opt/quorum-drill/bin/quorum-drill.js /usr/local/bin/quorum-drill \
 && install -d -o 1000 -g 0 -m 775 /work /var/cache/lab
ENV QUORUM_DRILL_PROGRAMS=/opt/programs XDG_CACHE_HOME=/var/cache/lab
USER 1000
WORKDIR /work
ENTRYPOINT ["quorum-drill"]
CMD ["--help"]
