"""Penalized regression splines: the one fit behind the backend, the tests, purification and bands.

The model is link = offset + B β, where B holds every term's basis functions at the rows. The
penalty is a normal prior on β with a diagonal covariance, which REML estimates. W is the loss's
curvature at each row, and φ the dispersion. docs/method.md describes the method.

The *leading* basis functions are the few hundred with the largest prior variances, and are handled
by dense linear algebra. The *tail* is all the others. `freedom` is short for degrees of freedom.
Start reading at `smoother.py`.
"""
