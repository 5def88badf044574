# Run `npm install` first. The installed node_modules is copied in, since Trimtab may have come from a local path.
FROM node:22-slim
WORKDIR /app
COPY --chown=65532:65532 . .
USER 65532:65532
ENTRYPOINT ["node", "node_modules/trimtab/dist/cli/main.js"]
CMD ["run", "operator.ts"]
