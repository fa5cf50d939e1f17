// The binomial logit-normal model, for p, each area's direct rate, and m, its effective size:
//   m * p ~ Binomial(m, inv_logit(known + eta)), with eta from the regression over areas.
// Neither m nor m * p need be whole. A multinomial with nested logits is a product of these.
// For post-stratification, `known` and the last columns of X describe each area's respondents,
// and the prior of those coefficients is what the differences within areas say of them.
functions {
  #include functions/field.stan
  /**
   * The binomial likelihood of the rates p, up to a constant, with eta ~ Normal(mu, sigma)
   * integrated out by adaptive Gauss-Hermite quadrature.
   *
   * The integral of f is the sum of weight * f(node). A normal curve near each area's likelihood,
   * given by rough_eta and rough_precision, decides only where the nodes go. `best` is each log
   * likelihood's maximum, which is taken off to keep exp() in range.
   */
  real binomial_logit_normal_lpdf(data vector p, data vector m, vector mu, real sigma,
                                  data matrix powers, data vector weight, data vector rough_eta,
                                  data vector rough_precision, data vector best) {
    int D = rows(p);
    // eta = mu + sigma * z, and at each node z = z_mean + z_sd * node.
    vector[D] z_variance = inv(1 + rep_vector(square(sigma), D) .* rough_precision);
    vector[D] z_mean = sigma * z_variance .* rough_precision .* (rough_eta - mu);
    vector[D] z_sd = sqrt(z_variance);
    // Both eta and m * p * eta - z^2 / 2 are polynomials in the node. As products of matrices,
    // they are several times quicker to differentiate than node by node.
    matrix[D, 2] eta;
    eta[ : , 1] = mu + sigma * z_mean;
    eta[ : , 2] = sigma * z_sd;
    matrix[D, 3] rest;
    rest[ : , 1] = m .* p .* eta[ : , 1] - 0.5 * square(z_mean) - best;
    rest[ : , 2] = m .* p .* eta[ : , 2] - z_mean .* z_sd;
    rest[ : , 3] = -0.5 * z_variance;
    matrix[D, cols(powers)] odds = exp(eta * powers[1 : 2]);
    vector[D] integral = exp(rest * powers - diag_pre_multiply(m, log(odds + 1))) * weight;
    return sum(log(integral .* z_sd));
  }
}
data {
  #include functions/regression_data.stan
  vector[K] beta_prior_mean;
  matrix[K, K] beta_prior_root;
  vector<lower=0, upper=1>[D] p;
  vector<lower=0>[D] m;
  vector[D] known;
  // The quadrature.
  int<lower=1> Q;
  row_vector[Q] node;
  vector[Q] weight;
  vector[D] rough_eta, rough_precision;
}
transformed data {
  matrix[3, Q] powers = [ones_row_vector(Q), node, square(node)];
  vector[D] best = m .* (lmultiply(p, p) + lmultiply(1 - p, 1 - p));
}
parameters {
  #include functions/regression_parameters.stan
}
transformed parameters {
  #include functions/regression_transforms.stan
}
model {
  #include functions/regression_priors.stan
  beta ~ multi_normal_cholesky(beta_prior_mean, beta_prior_root);
  p ~ binomial_logit_normal(m, known + mu, sigma_own, powers, weight, rough_eta, rough_precision,
                            best);
}
