bnkit: 2
learn: {prior: bdeu, strength: 1, bins: 4}
learnt_arcs: true
search:
  required: [[smoke, bronc]]
  forbidden: [[smoke, dysp]]
  tiers: [[smoke], [bronc, dysp]]
  max_parents: 2
nodes:
  smoke:
    states: [no, yes]
    open_states: true
    table: [0.5124688279301746, 0.48753117206982544]
    counts: [205, 195]
  bronc:
    parents: [smoke]
    states: [no, yes]
    open_states: true
    confidence: {smoke: 1}
    table:
      no: [0.7474783169044863, 0.2525216830955137]
      yes: [0.44967198603302677, 0.5503280139669733]
    counts:
      no: [153.35679412387194, 51.64320587612807]
      yes: [87.66087326945673, 107.33912673054327]
    inferred:
      no: [18.356794123871925, 7.6432058761280715]
      yes: [12.660873269456724, 19.339126730543274]
  dysp:
    parents: [bronc]
    states: [no, yes]
    open_states: true
    confidence: {bronc: 1}
    table:
      no: [0.8544688345190407, 0.14553116548095937]
      yes: [0.18892801311713928, 0.8110719868828608]
    counts:
      no: [206.11931977333484, 34.89834761999382]
      yes: [29.88068022666517, 129.10165238000616]
    inferred:
      no: [25.119319773334823, 5.898347619993824]
      yes: [3.880680226665172, 23.101652380006172]
