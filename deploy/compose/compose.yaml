# A playground: two versions of a small service, with darkfork in front. In this folder:
#
#   docker compose up --build --wait
#   curl http://127.0.0.1:8080/clients/C1003/portfolio
#   docker compose run --rm parity --run live
#   docker compose run --rm replay
#   docker compose run --rm -T parity --run replay --format html > report.html
#   docker compose down --volumes
name: darkfork

x-darkfork: &darkfork
  build: ../..
  read_only: true
  cap_drop: [ALL]
  environment:
    DARKFORK_CONFIG: /etc/darkfork/darkfork.yaml
    # The playground's clients are made up. For real ones, set a key of your own.
    DARKFORK_REDACT_KEY: ${DARKFORK_REDACT_KEY:-the public key of the playground}
  volumes:
    - ./:/etc/darkfork:ro # the folder, so that the proxy sees an edit that replaces the file
    - data:/var/lib/darkfork

services:
  portfolio:
    image: docker.io/library/nginx:stable-alpine
    volumes: ['./portfolio.conf:/etc/nginx/conf.d/default.conf:ro']

  proxy:
    <<: *darkfork
    command: [proxy, '--admin=:9901']
    ports: ['127.0.0.1:8080:8080', '127.0.0.1:9901:9901']
    depends_on: [portfolio]
    stop_grace_period: 30s

  # What follows the service's name in "docker compose run" is added to its entrypoint.
  replay:
    <<: *darkfork
    profiles: [tools]
    entrypoint: [darkfork, replay, --clients=/etc/darkfork/clients.csv]
    depends_on: [portfolio]
    healthcheck: {disable: true}

  parity:
    <<: *darkfork
    profiles: [tools]
    entrypoint: [darkfork, parity]
    command: [--run=replay]
    healthcheck: {disable: true}

volumes:
  data:
