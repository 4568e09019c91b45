# yaml-language-server: $schema=../../../schemas/project.schema.json
# What staging and production share. A change here is a change to both.
templates:
  python:
    metadata:
      team: platform
    config:
      type: cloud
      networking:
        type: limited
        allow_package_managers: true
      packages:
        apt: [jq]
        pip: [pytest==8.3.4, ruff==0.9.1]
      setup_script: |
        set -euo pipefail
        mkdir -p "${HOME}/.cache/build"

  reports:
    extends: python
    description: Writes the daily sales report
    config:
      packages:
        pip: [pandas==2.3.3]
