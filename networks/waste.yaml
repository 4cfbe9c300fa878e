name: Waste
description: The emissions of a waste incinerator, with discrete and continuous nodes (Lauritzen, 1992).
nodes:
  B: {title: Burning regime, table: {stable: 0.85, unstable: 0.15}}
  F: {title: Filter state, table: {intact: 0.95, defect: 0.05}}
  W: {title: Type of waste, table: {industrial: 2/7, household: 5/7}}
  E:
    title: Filter efficiency
    parents: [F, W]
    normal:
      intact, industrial: {mean: -3.9, sd: sqrt(0.00002)}
      intact, household: {mean: -3.2, sd: sqrt(0.00002)}
      defect, industrial: {mean: -0.4, sd: 0.01}
      defect, household: {mean: -0.5, sd: 0.01}
  D:
    title: Emission of dust
    parents: [B, W]
    normal:
      stable, industrial: {mean: 6.5 + E, sd: sqrt(0.03)}
      stable, household: {mean: 6 + E, sd: 0.2}
      unstable, industrial: {mean: 7.5 + E, sd: sqrt(0.1)}
      unstable, household: {mean: 7 + E, sd: sqrt(0.1)}
  C:
    title: CO2 concentration
    parents: [B]
    normal:
      stable: {mean: -2, sd: sqrt(0.1)}
      unstable: {mean: -1, sd: sqrt(0.3)}
  L: {title: Light penetrability, normal: {mean: 3 - 0.5 * D, sd: 0.5}}
  Min:
    title: Metal in the waste
    parents: [W]
    normal:
      industrial: {mean: 0.5, sd: 0.1}
      household: {mean: -0.5, sd: sqrt(0.005)}
  Mout: {title: Emission of metal, normal: {mean: D + Min, sd: sqrt(0.002)}}
