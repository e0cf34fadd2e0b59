# The limits are illustrative. Fix your own from clinical need, before you see the candidate's results.
require:
  - {metric: mae/diameter, margin: 0.2, by: size}
  - {metric: bias/diameter, within: 0.25}
  - {metric: loa_*, margin: 0.5}
