# A codearmy worker. It holds no agent CLI unless AGENTS names their npm packages.
FROM node:22-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm ci && npm pack --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client procps \
 && rm -rf /var/lib/apt/lists/*
ARG AGENTS=""
COPY --from=build /src/codearmy-*.tgz /tmp/
RUN npm install --global /tmp/codearmy-*.tgz $AGENTS && rm /tmp/codearmy-*.tgz && npm cache clean --force
USER node
WORKDIR /home/node
CMD ["codearmy", "worker"]
