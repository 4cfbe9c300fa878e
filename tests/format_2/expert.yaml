bnkit: 2
name: Pump
description: Every key that an expert's network has.
nodes:
  age:
    title: Age in years
    bins: {edges: [5, 10], bounds: [0, 50], descending: true}
    table: [0.2, 0.3, 0.5]
  dirt:
    states: {no: [""], yes: [x]}
    missing_values: [unsure]
    table: [0.7, 0.3]
  oil:
    states: [low, full]
    cut_parents: [dirt]
    table: [0.25, 0.75]
  wear:
    parents: [age]
    states: [severe, mild, none]
    table:
      ">=10": [0.3, 0.4, 0.3]
      5 to <10: [0.3, 0.4, 0.3]
      <5: [0.05, 0.15, 0.8]
  heat:
    parents: [wear, oil]
    states: [hot, cool, warm]
    grades: [cool, warm, hot]
    noisy_max:
      wear=severe: [0.5, 0.1, 0.4]
      oil=low: [0, 0.5, 0.5]
    leak: [0, 1, 0]
  noise:
    parents: [wear, dirt]
    states: [no, yes]
    noisy_or:
      wear=severe: 0.9
      wear=mild: 0.3
      dirt=yes: 0.5
    leak: 0.02
  due:
    parents: [age, heat]
    states: [no, yes]
    formula: age >= 10 or heat == 'hot'
  lamp:
    parents: [due]
    states: [off, on]
    deterministic: true
    table:
      no: [1, 0]
      yes: [0, 1]
scenarios:
  any: {}
  worn: {age: {between: [5, inf]}, wear: [mild, severe], dirt: yes, noise: {likelihood: {no: 1, yes: 4}}}
