# Gives the server every NVIDIA GPU. The host needs NVIDIA's container toolkit.
services:
  orrery:
    environment:
      # If no GPU is visible the server stops and says so; the CPU never stands in.
      ORRERY_DEVICES: gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
