# Applies what was merged, and puts the outcome in the pull request's comment.
name: envbot apply

on:
  push:
    branches:
      - main
    paths:
      - examples/agents.yaml
      - .github/envbot.y*ml
      - .github/workflows/envbot-apply.yml

permissions: {}

jobs:
  apply:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # reads what was reviewed, writes the outcome
    concurrency:
      group: envbot-apply # shared by the jobs that apply, and by no other
      queue: max # keeps every waiting run; delete this line on Enterprise Server
    env:
      HAS_SECRET: ${{ secrets.QODER_PAT != '' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        if: env.HAS_SECRET == 'true'
        env:
          QODER_PAT: ${{ secrets.QODER_PAT }}
