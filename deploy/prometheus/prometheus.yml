# An example that scrapes `allocwatch server --web 0.0.0.0:8443`. Put two files beside it:
#   allocwatch.token   from `allocwatch token create --role viewer --name prometheus -o FILE`
#   ca.pem             from the server's data folder
rule_files:
  - rules.yml

scrape_configs:
  - job_name: allocwatch
    scrape_interval: 1m
    scheme: https
    authorization:
      credentials_file: allocwatch.token
    tls_config:
      ca_file: ca.pem
      # The server's own certificate holds this name, whatever its address. Remove the line where
      # it serves the lab's certificate.
      server_name: allocwatch
    static_configs:
      - targets: ["localhost:8443"]
