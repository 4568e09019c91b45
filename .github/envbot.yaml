# yaml-language-server: $schema=../schemas/settings.schema.json
# What envbot's workflows and commands share. Put this file under CODEOWNERS.
version: 1
path: # the workflows' `paths` filters must cover these
  - examples/agents.yaml
on_drift: keep # a merge leaves live edits to the fields that it does not change
labels: true # a pull request carries a label for each of its risks

rules:
  - name: keep what is in use
    deny: [in-use] # also holds a removal while the key cannot read sessions
