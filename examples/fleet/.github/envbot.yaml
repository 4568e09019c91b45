# yaml-language-server: $schema=../../../schemas/settings.schema.json
version: 1
path: [envs]
project: shop
on_drift: keep
labels: true

rules:
  - name: everywhere
    network: limited
    required_metadata: [team]
    deny: [in-use]
  - name: production
    match: {account: production}
    allowed_hosts: ["*.example.com"]
    pinned_packages: true
    deny: [removal]
