# The tools of the tests `containers` and `kubernetes` that Debian 12 lacks.
channels: [conda-forge]
dependencies:
  - docker-compose>=2
  - kubernetes-client=1.34
  - kubernetes-server=1.34
  - etcd
