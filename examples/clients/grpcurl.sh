#!/bin/sh
# Calls one method of an allocwatch server with grpcurl, which learns the types from the server:
#
#   grpcurl.sh localhost:7443 ca.pem viewer.token JobService/ListHosts ['{"hosts": {"labels": ["a3"]}}']
set -eu
[ $# -ge 4 ] || {
  echo "usage: $0 HOST:PORT CA_FILE TOKEN_FILE SERVICE/METHOD [JSON]" >&2
  exit 2
}
# grpcurl expands the variable itself, which keeps the token out of `ps`.
ALLOCWATCH_TOKEN=$(cat "$3")
export ALLOCWATCH_TOKEN
# shellcheck disable=SC2016
no_proxy='*' NO_PROXY='*' exec grpcurl -cacert "$2" -expand-headers -H 'authorization: Bearer ${ALLOCWATCH_TOKEN}' \
  -d "${5:-}" "$1" "allocwatch.v1.$4"
