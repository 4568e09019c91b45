interactions:
- request:
    body: ''
    headers:
      accept:
      - application/json
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: GET
    uri: http://127.0.0.1/v1/environments?limit=1000
  response:
    body:
      string: '{"data": [], "next_page": null}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "build", "description": "Builds the shop", "scope": "organization",
      "config": {"type": "cloud", "networking": {"type": "limited", "allowed_hosts":
      ["api.example.com"], "allow_package_managers": true, "allow_mcp_servers": true},
      "packages": {"apt": ["apt-tool"], "cargo": ["cargo-tool"], "gem": ["gem-tool"],
      "go": ["go-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}}, "metadata": {"team":
      "platform", "tier": "1", "agents.project": "shop", "agents.resource": "build",
      "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      content-type:
      - application/json
      x-api-key:
      - hidden
    method: POST
    uri: http://127.0.0.1/v1/environments
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"type": "cloud", "networking": {"allowed_hosts": ["api.example.com"],
        "allow_mcp_servers": true, "allow_package_managers": true, "type": "limited"},
        "packages": {"type": "packages", "apt": ["apt-tool"], "cargo": ["cargo-tool"],
        "gem": ["gem-tool"], "go": ["go-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}},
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: GET
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"type": "cloud", "networking": {"allowed_hosts": ["api.example.com"],
        "allow_mcp_servers": true, "allow_package_managers": true, "type": "limited"},
        "packages": {"type": "packages", "apt": ["apt-tool"], "cargo": ["cargo-tool"],
        "gem": ["gem-tool"], "go": ["go-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}},
        "updated_at": "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "build", "description": null, "config": {"type": "cloud", "networking":
      {"type": "unrestricted"}, "packages": {"apt": [], "cargo": [], "gem": [], "go":
      [], "npm": [], "pip": []}}, "metadata": {"team": null, "tier": null, "agents.project":
      "shop", "agents.resource": "build", "agents.envbot": "stamp"}, "scope": "organization"}'
    headers:
      accept:
      - application/json
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      content-type:
      - application/json
      x-api-key:
      - hidden
    method: POST
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"description": null, "metadata": {"agents.project": "shop", "agents.resource":
        "build", "agents.envbot": "stamp"}, "scope": "organization", "archived_at":
        null, "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"type": "cloud", "networking": {"type":
        "unrestricted"}, "packages": {"type": "packages", "apt": [], "cargo": [],
        "gem": [], "go": [], "npm": [], "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      content-type:
      - application/json
      x-api-key:
      - hidden
    method: POST
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"description": null, "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"type": "cloud", "networking": {"type": "unrestricted"}, "packages":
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: POST
    uri: http://127.0.0.1/v1/environments/env_00000001/archive
  response:
    body:
      string: '{"description": null, "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": "2026-01-01T00:00:00Z",
        "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"type": "cloud", "networking": {"type":
        "unrestricted"}, "packages": {"type": "packages", "apt": [], "cargo": [],
        "gem": [], "go": [], "npm": [], "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: GET
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"description": null, "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": "2026-01-01T00:00:00Z",
        "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"type": "cloud", "networking": {"type":
        "unrestricted"}, "packages": {"type": "packages", "apt": [], "cargo": [],
        "gem": [], "go": [], "npm": [], "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: DELETE
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"id": "env_00000001", "type": "environment_deleted", "environment_id":
        "env_00000001"}'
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
      anthropic-beta:
      - managed-agents-2026-04-01
      anthropic-version:
      - '2023-06-01'
      x-api-key:
      - hidden
    method: GET
    uri: http://127.0.0.1/v1/environments/env_00000001
  response:
    body:
      string: '{"type": "error", "error": {"type": "not_found_error", "message": "No
        such environment."}, "request_id": "req_stand_in"}'
    headers:
      content-type:
      - application/json
    status:
      code: 404
      message: Not Found
version: 1
