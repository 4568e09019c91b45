interactions:
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v3/environments?limit=100
  response:
    body:
      string: '{"data": []}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "build", "description": "Builds the shop", "config": {"type":
      "cloud", "networking": {"type": "limited", "allowed_hosts": ["api.example.com"],
      "allow_package_managers": true, "allow_mcp_servers": true}, "packages": {"apt":
      ["apt-tool"], "cargo": ["cargo-tool"], "gem": ["gem-tool"], "go": ["go-tool"],
      "npm": ["npm-tool"], "pip": ["pip-tool"]}, "setup_script": "echo \"\u00e9 ${HOME}\"\r\n"},
      "metadata": {"team": "platform", "tier": "1", "agents.project": "shop", "agents.resource":
      "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v3/environments
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "description": "Builds the shop", "config": {"spec":
        "1x", "template_id": "base", "networking": {"type": "limited", "allowed_hosts":
        ["api.example.com"], "allow_package_managers": true, "allow_mcp_servers":
        true}, "type": "cloud", "packages": {"apt": ["apt-tool"], "cargo": ["cargo-tool"],
        "gem": ["gem-tool"], "go": ["go-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]},
        "setup_script": "echo \"\u00e9 ${HOME}\"\r\n"}, "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "description": "Builds the shop", "config": {"spec":
        "1x", "template_id": "base", "networking": {"type": "limited", "allowed_hosts":
        ["api.example.com"], "allow_package_managers": true, "allow_mcp_servers":
        true}, "type": "cloud", "packages": {"apt": ["apt-tool"], "cargo": ["cargo-tool"],
        "gem": ["gem-tool"], "go": ["go-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]},
        "setup_script": "echo \"\u00e9 ${HOME}\"\r\n"}, "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"description": "", "config": {"packages": {}, "setup_script": "", "type":
      "cloud", "networking": {"type": "unrestricted"}}, "metadata": {"team": "", "tier":
      "", "agents.project": "shop", "agents.resource": "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"spec": "1x", "template_id": "base", "networking":
        {"type": "unrestricted"}, "type": "cloud"}, "metadata": {"agents.project":
        "shop", "agents.resource": "build", "agents.envbot": "stamp"}, "updated_at":
        "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"metadata": {"agents.envbot": ""}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"spec": "1x", "template_id": "base", "networking":
        {"type": "unrestricted"}, "type": "cloud"}, "metadata": {"agents.project":
        "shop", "agents.resource": "build"}, "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: POST
    uri: http://127.0.0.1/api/v3/environments/env-00000001/archive
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"spec": "1x", "template_id": "base", "networking":
        {"type": "unrestricted"}, "type": "cloud"}, "metadata": {"agents.project":
        "shop", "agents.resource": "build"}, "updated_at": "2026-01-01T00:00:00Z",
        "archived_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"spec": "1x", "template_id": "base", "networking":
        {"type": "unrestricted"}, "type": "cloud"}, "metadata": {"agents.project":
        "shop", "agents.resource": "build"}, "updated_at": "2026-01-01T00:00:00Z",
        "archived_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: DELETE
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"id": "env-00000001", "type": "environment_deleted"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v3/environments/env-00000001
  response:
    body:
      string: '{"error": {"code": "InvalidEnvironment.NotFound", "message": "No such
        environment.", "param": "", "type": "InvalidEnvironment.NotFound"}}'
    headers:
      content-type:
      - application/json
    status:
      code: 404
      message: Not Found
version: 1
