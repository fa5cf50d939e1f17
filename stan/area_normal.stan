// The Fay-Herriot model, for the log of a mean:
//   value ~ Normal(eta, 1 / sqrt(size)),  eta = X * beta + sigma * z,  z ~ Normal(0, 1).
// The area effects z are integrated out here, and drawn afterwards given beta and sigma.
data {
  int<lower=0> D;
  int<lower=1> K;
  matrix[D, K] X;
  vector[D] value;
  vector<lower=0>[D] size;
  vector[K] prior_mean;
  vector<lower=0>[K] prior_sd;
  real<lower=0> sigma_scale;
  // (beta, log(sigma)) = centre + scale * raw, so that raw is near a standard normal.
  vector[K + 1] centre;
  matrix[K + 1, K + 1] scale;
}
transformed data {
  vector[D] sampling_variance = inv(size);
}
parameters {
  vector[K + 1] raw;
}
model {
  vector[K + 1] hyper = centre + scale * raw;
  vector[K] beta = head(hyper, K);
  real sigma = exp(hyper[K + 1]);
  beta ~ normal(prior_mean, prior_sd);
  // The Maxwell prior, sigma^2 exp(-(sigma / sigma_scale)^2), with the Jacobian sigma.
  target += 3 * log(sigma) - square(sigma / sigma_scale);
  value ~ normal(X * beta, sqrt(square(sigma) + sampling_variance));
}
