name: style/checks
version: 1.0.0
description: Three checks of style.
runtime:
  wasm:
    module: style.wasm
    sha256: unbuilt  # build.py writes the module's hash here
limits:
  memory_mb: 64
  timeout: 5s
evaluators:
  - name: style/short-sentences
    description: No sentence has more than max_words words.
    requires: {output: true}
    outputs:
      - {name: short, type: passed}
      - {name: longest, type: number, higher_is_better: false}
    params_schema:
      type: object
      properties:
        max_words: {type: integer, minimum: 1, default: 25}
  - name: style/from-sources
    description: The share of the answer's words that are in its sources.
    requires: {output: true, context: true}
    outputs:
      - {name: from-sources, type: number, min: 0, max: 1}
  - name: style/varied-openings
    description: How many different openings of two words there are, as a share of all the answers.
    scope: dataset
    requires: {output: true}
    outputs:
      - {name: varied-openings, type: number, min: 0, max: 1}
