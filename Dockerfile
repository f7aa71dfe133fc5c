# docker build -t onyx .
#
# The addon is compiled in the first stage, for that stage's processor and C library, so both use the same base.
ARG NODE_VERSION=24

FROM node:${NODE_VERSION}-bookworm AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# The last step fails if the addon was not built: the portable back end would work, but far more slowly.
RUN node scripts/set-up.js \
 && node scripts/prebuild.js \
 && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
 && test -d prebuilds

FROM node:${NODE_VERSION}-bookworm-slim
WORKDIR /opt/onyx
COPY --from=build /source/package.json /source/LICENSE ./
COPY --from=build /source/node_modules node_modules
COPY --from=build /source/prebuilds prebuilds
COPY --from=build /source/dist dist
COPY --from=build /source/examples/keys keys
RUN ln -s /opt/onyx/dist/cli/main.js /usr/local/bin/onyx \
 && install -d -o 1000 -g 1000 /data /trees
USER 1000:1000
WORKDIR /data
EXPOSE 6333
# A core dump would hold the keys. Onyx then runs as the first process, and closes cleanly on SIGTERM.
ENTRYPOINT ["/bin/sh", "-c", "ulimit -c 0 && exec onyx \"$@\"", "onyx"]
CMD ["--help"]
