// The Fay-Herriot model, for the log of a mean:
//   value ~ Normal(eta, 1 / sqrt(size)),  eta = X * beta + sigma * z,  z ~ Normal(0, 1).
// The area effects z are integrated out here, and drawn afterwards given beta and sigma.
data {
  int<lower=0> D;
  int<lower=1> K;
  matrix[D, K] X;
  vector[D] value;
  vector<lower=0>[D] size;
  // Normal priors on (beta, sigma). Only |sigma| matters, so its prior is half-normal.
  vector[K + 1] prior_mean, prior_sd;
  // (beta, sigma) = centre + scale * raw, so that raw is near a standard normal.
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
  real sigma = hyper[K + 1];
  hyper ~ normal(prior_mean, prior_sd);
  value ~ normal(X * head(hyper, K), sqrt(square(sigma) + sampling_variance));
}
