prod: http://portfolio:8000
test: http://portfolio:8001
client_from: route
routes:
  - {match: GET /health, fork: false}
  - {match: 'GET /clients/{client}/portfolio'}
replay:
  steps:
    - request: GET /clients/{{client}}/portfolio
parity:
  rules:
    - {path: $.requestId, ignore: true}
