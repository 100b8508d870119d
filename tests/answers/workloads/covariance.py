import numpy
from scipy.optimize import minimize

weights = numpy.linspace(1, 50, 1100)
fit = minimize(lambda x: (weights @ x**2, 2 * weights * x), numpy.ones(len(weights)), jac=True, method="L-BFGS-B")
errors = numpy.sqrt(numpy.diag(fit.hess_inv.todense()))
