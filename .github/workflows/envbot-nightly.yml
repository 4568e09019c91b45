# Compares the live environments with the declarations, and keeps one issue open while they differ.
name: envbot nightly

on:
  schedule:
    - cron: "23 3 * * *"

permissions: {}

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      issues: write # the drift issue
    concurrency:
      group: envbot-drift
      cancel-in-progress: false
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
