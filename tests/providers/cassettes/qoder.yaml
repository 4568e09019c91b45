interactions:
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v1/cloud/environments?limit=100
  response:
    body:
      string: '{"data": [], "has_more": false, "first_id": null, "last_id": null,
        "next_page": null}'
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
      ["apt-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}, "setup_script": "echo
      \"\u00e9 ${HOME}\"\r\n"}, "metadata": {"team": "platform", "tier": "1", "agents.project":
      "shop", "agents.resource": "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
      idempotency-key:
      - key
    method: POST
    uri: http://127.0.0.1/api/v1/cloud/environments
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "archived_at": null, "id": "env_00000001", "type": "environment",
        "name": "build", "created_at": "2026-01-01T00:00:00Z", "config": {"type":
        "cloud", "networking": {"type": "limited", "allowed_hosts": ["api.example.com"],
        "allow_mcp_servers": true, "allow_package_managers": true}, "packages": {"type":
        "packages", "apt": ["apt-tool"], "cargo": [], "gem": [], "go": [], "npm":
        ["npm-tool"], "pip": ["pip-tool"]}, "setup_script": "echo \"\u00e9 ${HOME}\"\r\n"},
        "updated_at": "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "archived_at": null, "id": "env_00000001", "type": "environment",
        "name": "build", "created_at": "2026-01-01T00:00:00Z", "config": {"type":
        "cloud", "networking": {"type": "limited", "allowed_hosts": ["api.example.com"],
        "allow_mcp_servers": true, "allow_package_managers": true}, "packages": {"type":
        "packages", "apt": ["apt-tool"], "cargo": [], "gem": [], "go": [], "npm":
        ["npm-tool"], "pip": ["pip-tool"]}, "setup_script": "echo \"\u00e9 ${HOME}\"\r\n"},
        "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "build", "description": "", "config": {"type": "cloud", "networking":
      {"type": "unrestricted"}}, "metadata": {"team": null, "tier": null, "agents.project":
      "shop", "agents.resource": "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build", "agents.envbot": "stamp"}, "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"type": "cloud", "networking": {"type": "unrestricted", "allowed_hosts":
        [], "allow_mcp_servers": false, "allow_package_managers": false}, "packages":
        {"type": "packages", "apt": [], "cargo": [], "gem": [], "go": [], "npm": [],
        "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"metadata": {"agents.envbot": null}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "archived_at": null, "id": "env_00000001", "type": "environment",
        "name": "build", "created_at": "2026-01-01T00:00:00Z", "config": {"type":
        "cloud", "networking": {"type": "unrestricted", "allowed_hosts": [], "allow_mcp_servers":
        false, "allow_package_managers": false}, "packages": {"type": "packages",
        "apt": [], "cargo": [], "gem": [], "go": [], "npm": [], "pip": []}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001/archive
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "archived_at": "2026-01-01T00:00:00Z", "id": "env_00000001", "type":
        "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z", "config":
        {"type": "cloud", "networking": {"type": "unrestricted", "allowed_hosts":
        [], "allow_mcp_servers": false, "allow_package_managers": false}, "packages":
        {"type": "packages", "apt": [], "cargo": [], "gem": [], "go": [], "npm": [],
        "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "archived_at": "2026-01-01T00:00:00Z", "id": "env_00000001", "type":
        "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z", "config":
        {"type": "cloud", "networking": {"type": "unrestricted", "allowed_hosts":
        [], "allow_mcp_servers": false, "allow_package_managers": false}, "packages":
        {"type": "packages", "apt": [], "cargo": [], "gem": [], "go": [], "npm": [],
        "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"id": "env_00000001", "type": "environment_deleted"}'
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
    uri: http://127.0.0.1/api/v1/cloud/environments/env_00000001
  response:
    body:
      string: '{"type": "error", "request_id": "req_stand_in", "error": {"type": "not_found_error",
        "message": "No such environment."}}'
    headers:
      content-type:
      - application/json
    status:
      code: 404
      message: Not Found
version: 1
