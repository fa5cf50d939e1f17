// Gamma-Poisson with effective counts, for many domains at once:
//   events ~ Poisson(exposure * lambda),  lambda ~ Gamma(prior_shape, prior_rate).
data {
  int<lower=1> N;
  vector<lower=0>[N] events, exposure;
  vector<lower=0>[N] prior_shape, prior_rate;
  // log(lambda) = centre + scale * z, so that z is near a standard normal.
  vector[N] centre, scale, z_min, z_max;
}
parameters {
  vector<lower=z_min, upper=z_max>[N] z;
}
model {
  vector[N] log_lambda = centre + scale .* z;
  vector[N] lambda = exp(log_lambda);
  target += dot_product(events, log_lambda) - dot_product(exposure, lambda);
  // The prior, with the Jacobian lambda.
  target += dot_product(prior_shape, log_lambda) - dot_product(prior_rate, lambda);
}
