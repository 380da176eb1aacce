# The tools of scripts/check-clients.
channels: [conda-forge]
dependencies:
  - buf=1
  - docker-compose
  - grpcurl=1
  - ruff=0.16
