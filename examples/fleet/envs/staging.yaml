# yaml-language-server: $schema=../../../schemas/project.schema.json
version: "1"

providers:
  qoder:
    account: staging
    api_key: ${QODER_STAGING}

environments:
  build:
    extends: base.yaml#python
    description: Builds and tests the shop
    config:
      networking:
        allowed_hosts: [api.staging.example.com]

  reports:
    extends: base.yaml#reports
    config:
      networking:
        allowed_hosts: [warehouse.staging.example.com]
