"""A detector scores how strongly the features of a term interact.

Most detectors score a term A by probing f, the reference's prediction on the link scale, around the
validation rows. A term of k features costs up to 2^k probes. With more than two classes, a strength
combines the centred logits of all classes. `fast`, `irf` and `score-test` need no reference and use
the rows themselves. All detectors but `fast` handle any order. docs/leaderboard.md compares them.

Every detector that probes takes a `--budget` of predictions. Each order then draws samples until
its share is spent, and an option such as `archipelago.pairs` is only the most that are held at
once. Swapping a feature's value often leaves a row unchanged, especially with categories and sparse
columns. `archipelago` and `shap` then reuse the prediction that they already have.

The controls `random` and `truth` show the floor and the ceiling of a comparison. The selector
follows them, as it follows any detector.
"""
