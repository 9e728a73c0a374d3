"""A backend fits a shape function for each of the selected terms.

Every backend but `spline` needs validation rows to stop or to weigh its fit. A table of under 40
rows has too few for that, so such a backend then makes a short fit on all the rows. Three-fold
cross-validation guards it against overfitting: it drops the main effects that only raise the loss,
and chooses a factor from 0 to 1 by which the fit is shrunk.

**The torch backends** are `mlp`, `mlp-paper` and `node`. They train on `--device`, and predict on
the CPU in float64. Their terms share one learned piecewise-linear embedding of each feature, and
all terms of an order are trained as one block-sparse batch. The SIAN paper's three modes are views
of the same weights: training uses the block-sparse form, `component` evaluates one term alone, and
a saved model holds only the blocks. Training keeps a running average of the weights, and returns
the average that had the lowest validation loss. On a long table a step takes up to 16 times `batch`
rows, so that the steps reach every row.

**Large nets.** Small nets can't follow a rugged surface, such as prices over latitude and
longitude. So after a full fit on 1,000 rows or more, `mlp` and `node` average each interaction's
training residuals on a grid with about eight rows to a cell. If those averages predict the
validation residuals by 3.5 standard errors, the term gets a large net beside its small one, with
layers four times as wide or eight times the trees. The large nets share an embedding of their own,
with twice the knots and 48 channels, which start as cosines of rising frequency. All nets are then
trained again from the start, for half the steps at half the learning rate, and the fit with the
lower validation loss is kept. Short fits, such as those of the selector `loss`, have no large nets.
"""
