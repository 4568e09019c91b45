"""The floor imports the three libraries that `plan` needs, parses the file and reads the pages."""

import os
import sys
from pathlib import Path

import httpx
import jsonschema  # noqa: F401
import yaml

yaml.load(Path(sys.argv[1]).read_bytes(), yaml.CSafeLoader)
headers = {"authorization": f"Bearer {os.environ['QODER_PAT']}"}
with httpx.Client(base_url=os.environ["QODER_MANAGED_BASE_URL"], headers=headers) as client:
    query = {"limit": "100"}
    while page := client.get("environments", params=query).raise_for_status().json()["next_page"]:
        query["page"] = page
