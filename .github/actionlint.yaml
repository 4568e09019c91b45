# GitHub accepts both of these, and actionlint 1.7.12 does not know them yet.
paths:
  "**/*.yml":
    ignore:
      - unexpected key "queue" for "concurrency" section
      - invalid activity type "stacked" for "pull_request" Webhook event
