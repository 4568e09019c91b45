interactions:
- request:
    body: ''
    headers:
      accept:
      - application/json
      authorization:
      - hidden
    method: GET
    uri: http://127.0.0.1/api/v1/agentstudio/environments?limit=100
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
      "config": {"type": "cloud", "networking": {"type": "unrestricted"}, "packages":
      {"apt": ["apt-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}}, "metadata":
      {"team": "platform", "tier": "1", "agents.project": "shop", "agents.resource":
      "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/agentstudio/environments
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"networking": {"type": "unrestricted"}, "type": "cloud", "packages":
        {"apt": ["apt-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
  response:
    body:
      string: '{"description": "Builds the shop", "metadata": {"team": "platform",
        "tier": "1", "agents.project": "shop", "agents.resource": "build", "agents.envbot":
        "stamp"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"networking": {"type": "unrestricted"}, "type": "cloud", "packages":
        {"apt": ["apt-tool"], "npm": ["npm-tool"], "pip": ["pip-tool"]}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "build", "description": "", "config": {"type": "cloud", "networking":
      {"type": "unrestricted"}, "packages": {"apt": [], "npm": [], "pip": []}}, "metadata":
      {"agents.project": "shop", "agents.resource": "build", "agents.envbot": "stamp"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build", "agents.envbot": "stamp"}, "scope": "organization", "archived_at":
        null, "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"networking": {"type": "unrestricted"},
        "type": "cloud", "packages": {"apt": [], "npm": [], "pip": []}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
    headers:
      content-type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"metadata": {"agents.project": "shop", "agents.resource": "build"}}'
    headers:
      accept:
      - application/json
      authorization:
      - hidden
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": null, "id": "env_00000001",
        "type": "environment", "name": "build", "created_at": "2026-01-01T00:00:00Z",
        "config": {"networking": {"type": "unrestricted"}, "type": "cloud", "packages":
        {"apt": [], "npm": [], "pip": []}}, "updated_at": "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001/archive
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": "2026-01-01T00:00:00Z",
        "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"networking": {"type": "unrestricted"},
        "type": "cloud", "packages": {"apt": [], "npm": [], "pip": []}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
  response:
    body:
      string: '{"description": "", "metadata": {"agents.project": "shop", "agents.resource":
        "build"}, "scope": "organization", "archived_at": "2026-01-01T00:00:00Z",
        "id": "env_00000001", "type": "environment", "name": "build", "created_at":
        "2026-01-01T00:00:00Z", "config": {"networking": {"type": "unrestricted"},
        "type": "cloud", "packages": {"apt": [], "npm": [], "pip": []}}, "updated_at":
        "2026-01-01T00:00:00Z"}'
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
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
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
    uri: http://127.0.0.1/api/v1/agentstudio/environments/env_00000001
  response:
    body:
      string: '{"type": "error", "error": {"code": "not_found_error", "message": "No
        such environment."}, "request_id": "req_stand_in"}'
    headers:
      content-type:
      - application/json
    status:
      code: 404
      message: Not Found
version: 1
