# What Kingfisher's catalogue lacks, in its format, so that one pass over the text finds everything.
# A rule only points at a candidate. detection.py reads the text there, and decides.
rules:
  - id: masft.assignment
    name: assignment
    pattern: |-
      (?i)(password|passwd|pwd|passphrase|[_-]pass|secret|token|credentials?|(?:[_ -]|api|access|account|secret|private)key)(?:["'*\\ ]*[:=]|[ ]is[ ])
  - id: masft.flag
    name: flag
    pattern: |-
      --(?:[a-z]+-)?(password|token|secret|key)[ ]
  - id: masft.query
    name: query
    pattern: |-
      (?i)[ -](key|sig|signature)=
  - id: masft.header
    name: header
    pattern: |-
      (?i)(authorization|bearer|cookie)["'\\ :=]
  - id: masft.url
    name: url
    pattern: |-
      (://)[^\s:/@]*:[^\n/@]+@
  - id: masft.private-key
    name: private key
    pattern: |-
      (PRIVATE[ ]KEY)(?:[ ]BLOCK)?-----
  - id: masft.key
    name: key
    pattern: |-
      \b(sk-|tvly-|lsv2_|gsk_|hf_|xai-|pplx-|r8_|AIza|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|AKIA|ASIA)[A-Za-z0-9_-]{16}
  - id: masft.email
    name: email
    pattern: |-
      (@[A-Za-z0-9-]+\.)[A-Za-z0-9]
