# From a git repository that holds a copy of project/:  codearmy batch /path/to/this/batch.yaml
title: Algorithm notes
goal: Write short notes on classic algorithms, for a site that beginners and engineers both read.

queues:
  - file: new.jsonl
    share: 3
  - file: rewrites.csv
    share: 1
    rewrite: true
    stages:
      - role: writer
        prompt: "Rewrite {{output}}, the note on {{title}}. What readers said: {{complaint}}"

stages:
  - role: researcher
    prompt: Find the idea behind {{title}}, and its running time. A hint, {{hint|there is none}}.
  - role: writer
    prompt: |
      Write {{output}}, a note on {{title}}, with the sections Idea, Cost and Example. Work from this research:
      {{researcher}}
output: notes/{{slug}}.md

gate:
  lines: { min: 8, max: 80 }
  forbidden: [Project Nightjar]
  commands: ['grep -q "^## Idea" "$CODEARMY_OUTPUT"']

panel:
  - { role: beginner, prompt: Could you follow it in your first year? }
  - { role: academic, prompt: Is every claim true? }
  - { role: engineer, prompt: Could you write the code from it? }

finalize:
  commands: [node build.mjs]
  commit: Index the notes after round {{round}}

size: 4
target: 6
min_queue: 2

# These are scripted. Delete `roles` to have Claude Code write and Codex review.
roles:
  researcher: &scripted { command: [node, agent.mjs] }
  writer: *scripted
  beginner: *scripted
  academic: *scripted
  engineer: *scripted
