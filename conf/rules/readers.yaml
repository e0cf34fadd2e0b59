# For `cohortgate agreement`: the model may be this much worse than the readers. See docs/reference/readers.md.
# The margin is illustrative. Fix your own from clinical need, before you see the model's results.
require:
  - {metric: dice/fg, margin: 0.03}
