bnkit: 2
name: Waste
description: The emissions of a waste incinerator, with discrete and continuous nodes (Lauritzen, 1992).
learn: {prior: bdeu, strength: 1}
nodes:
  B:
    title: Burning regime
    states: [stable, unstable]
    table: [0.85, 0.15]
  F:
    title: Filter state
    states: [intact, defect]
    table: [0.95, 0.05]
  W:
    title: Type of waste
    states: [industrial, household]
    table: [0.2540983606557377, 0.7459016393442623]
    counts: [15, 45]
  E:
    title: Filter efficiency
    parents: [F, W]
    normal:
      intact, industrial: {mean: -3.9, sd: 0.00447213595499958}
      intact, household: {mean: -3.2, sd: 0.00447213595499958}
      defect, industrial: {mean: -0.4, sd: 0.01}
      defect, household: {mean: -0.5, sd: 0.01}
  D:
    title: Emission of dust
    parents: [B, W, E]
    normal:
      stable, industrial: {mean: 4.529964242168791 + 0.487057721311448 * E, sd: 0.12495035196284746}
      stable, household: {mean: 6.141848992799112 + 1.0617627174220297 * E, sd: 0.19523937820275908}
      unstable, industrial: {mean: 3.2110996782969954 - 0.055738147218734824 * E, sd: 0.08162796814405757}
      unstable, household: {mean: 6.24758875983089 + 0.753261042494114 * E, sd: 0.38367680866935194}
    moments:
      stable, industrial: [12, -3.9003708203737566, 2.6302585181278864, 0.012045699408609946, -0.16380663918608743, 0.3596693764919298]
      stable, household: [39, -2.7829834621340774, 3.186980909503065, 6.086340950983354, 6.46225024917089, 1.1876508983096121]
      unstable, industrial: [3, -3.8954202721152402, 3.428223186902999, 0.004907402075004542, -0.1262247294620633, 0.011661478136151107]
      unstable, household: [6, -3.199273159667018, 3.8377009243566738, 0.007950220390477958, -0.6592876315807017, 0.567319994247071]
  C:
    title: CO2 concentration
    parents: [B]
    normal:
      stable: {mean: -2.024567117036473, sd: 0.2650672445796221}
      unstable: {mean: -0.7046167463359165, sd: 0.3818134869537269}
    moments:
      stable: [51, -2.024567117036473, 1.874232990914997]
      unstable: [9, -0.7046167463359165, 1.0854669159585482]
  L:
    title: Light penetrability
    parents: [D]
    normal: {mean: 3 - 0.5 * D, sd: 0.5}
  Min:
    title: Metal in the waste
    cut_parents: [W]
    normal: {mean: 0.25, sd: 0}
  Mout:
    title: Emission of metal
    parents: [D, Min]
    normal: {mean: 0.013865625696372952 + 0.9947015291067144 * D + 0.9897300120176357 * Min, sd: 0.041217718764726}
    moments: [60, 3.152770546583387, -0.2506104380687804, 2.9018946374239203, 7.103818557399836, -0.8759422127571886, 6.199232884783345, 3.358494555638073, 3.324002856912834, 0.3111869524732337]
  fee:
    parents: [Mout, W]
    formula: 2 * Mout if W == 'household' else 0
  "odd`name":
    normal: {mean: 0, sd: 1}
  z:
    parents: ["odd`name"]
    normal: {mean: 1, slopes: {"odd`name": 2}, sd: 1}
scenarios:
  dark: {L: 0.5}
