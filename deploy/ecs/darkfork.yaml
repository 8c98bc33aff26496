# Copy this to config/ in the bucket, from where every sidecar reloads it within seconds.
# service.yaml and weekly.yaml set the legs, the ports and the stream, and ForkWrites
# sets the sidecar's reads_only.
share: 100% # 0% stops the sidecars from forking; a replay ignores it
keep_forwarded_for: true # the load balancer has named the client already
client_from: header:X-Client-Id
routes:
  - {match: GET /health, fork: false} # the path that the load balancer checks
  - {match: 'GET /clients/{client}/portfolio'}
replay:
  rate: 50 # connections are reused, so one instance of production may get all of it
  steps:
    - request: GET /clients/{{client}}/portfolio
