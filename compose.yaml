services:
  linkloupe:
    build:
      context: .
      target: slim # Or chromium, to render single-page apps.
    init: true
    ports:
      - "127.0.0.1:8000:8000" # Put a proxy with TLS in front: see docs/proxy.md.
    env_file:
      - path: .env
        required: false
    volumes:
      - data:/data
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
