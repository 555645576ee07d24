# codearmy demo trials runs this with scripted agents. To run it with real ones, make project/ a git repository, then:
#   codearmy trials trials.yaml --local
title: Faster deduplication
objective: Make `unique` faster on long lists of addresses, without changing what it returns.
repo: project
verify: [node --test]

measure: node bench.js
protected: [bench.js]
primary_metric: { name: cpu_ms, direction: lower }
min_gain: 75%
gates:
  accuracy: { direction: higher, budget: 0.1% }
confirm_runs: 6
