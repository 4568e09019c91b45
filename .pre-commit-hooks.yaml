- id: envbot-validate
  name: envbot validate
  description: Check environment declarations offline.
  entry: envbot validate
  language: python
  files: (^|/)agents\.ya?ml$
  require_serial: true # one run sees a name that two files declare
- id: envbot-validate-all
  name: envbot validate
  description: Search for environment declarations in YAML, JSON and Markdown, and check them offline.
  entry: envbot validate
  args: [.]
  language: python
  files: (?i)\.(ya?ml|json|md|markdown)$
  pass_filenames: false # a file that is given by name would have to be a declaration
