# yaml-language-server: $schema=../../../schemas/project.schema.json
version: "1"

providers:
  qoder:
    account: production
    api_key: ${QODER_PRODUCTION}

environments:
  build:
    extends: base.yaml#python
    description: Builds and tests the shop
    config:
      networking:
        allowed_hosts: [api.example.com]

  reports:
    extends: base.yaml#reports
    config:
      networking:
        allowed_hosts: [warehouse.example.com]
