# No rule on the scores, so the headline metrics are watched in every subgroup. See docs/reference/gate.md.
max_unscored: 0.05
max_missing: 0
