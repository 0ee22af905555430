# LocalStack in Docker. The scripts start it when SLUSS_EMULATOR is localstack-docker.
services:
  localstack:
    image: localstack/localstack:4.14.0
    ports:
      - 127.0.0.1:${SLUSS_EMULATOR_PORT:-4566}:4566
    environment:
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"
      SQS_ENDPOINT_STRATEGY: path
    volumes:
      # Each function runs in a container of its own, which LocalStack starts.
      - /var/run/docker.sock:/var/run/docker.sock
