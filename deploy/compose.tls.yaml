# Requires TLS and tokens, and publishes the API, and only the API, on ORRERY_ADDRESS.
services:
  orrery:
    command: >-
      --tls-cert=/etc/orrery/tls/server.pem --tls-key=/etc/orrery/tls/server.key
      --users-file=/var/lib/orrery/users.json ${ORRERY_FLAGS:-}
    ports: !override ["${ORRERY_ADDRESS:-127.0.0.1}:${ORRERY_PORT:-50051}:50051"]
    volumes: ["./tls:/etc/orrery/tls:ro"]
