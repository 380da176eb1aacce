# The tools of scripts/check-clients that Debian 12 lacks.
channels: [conda-forge]
dependencies:
  - buf=1
  - grpcurl=1
  - ruff=0.16
  # Debian's typeshed omits Protobuf, and these stubs need a newer mypy than Debian's.
  - types-protobuf
  - mypy
  - mypy-protobuf
