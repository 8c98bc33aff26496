# Set this to false only if the test path shares no data with production and can cause
# no side effect, such as a payment or an email.
reads_only: true
share: 100% # 0% stops the sidecars from forking; a replay ignores it
keep_forwarded_for: true # the ingress has named the client already; remove this if there is none
test: http://portfolio-test:8000
client_from: header:X-Client-Id
routes:
  - {match: GET /health, fork: false} # the path that a load balancer checks
  - {match: 'GET /clients/{client}/portfolio'}
replay:
  rate: 50 # connections are reused, so one instance of production may get all of it
  steps:
    - request: GET /clients/{{client}}/portfolio
