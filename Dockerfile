FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run prepare && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
ENV NODE_ENV=production REPLYWAY_HOST=0.0.0.0 REPLYWAY_ADMIN_URL_FILE=/dev/shm/replyway-admin-url
WORKDIR /app
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
COPY package.json LICENSE ./
COPY console console
COPY samples samples
COPY config config
COPY config/replyway.yaml /etc/replyway/replyway.yaml
USER node
EXPOSE 8280
HEALTHCHECK --interval=10s --timeout=3s CMD ["node", "dist/commands/health-check.js"]
CMD ["node", "dist/cli.js", "run", "/etc/replyway/replyway.yaml"]
