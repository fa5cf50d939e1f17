// The area-level logit model, with effective counts that need not be whole:
//   size * value ~ Binomial(size, inv_logit(eta)),  eta = X * beta + sigma * z,  z ~ Normal(0, 1).
// A multinomial with nested logits is exactly a product of these.
// The area effects z are integrated out here, and drawn afterwards given beta and sigma.
data {
  int<lower=0> D;
  int<lower=1> K, Q;
  matrix[D, K] X;
  vector<lower=0, upper=1>[D] value;
  vector<lower=0>[D] size;
  vector[K] prior_mean;
  vector<lower=0>[K] prior_sd;
  real<lower=0> sigma_scale;
  // (beta, log(sigma)) = centre + scale * raw, so that raw is near a standard normal.
  vector[K + 1] centre;
  matrix[K + 1, K + 1] scale;
  // A Gauss-Hermite rule: the integral of f is the sum of weight * f(node).
  vector[Q] node, weight;
  // A normal curve near each area's likelihood. It only decides where the nodes go.
  vector[D] rough_value, rough_size;
}
transformed data {
  vector[D] cases = size .* value;
  // The log likelihood's maximum, taken off to keep exp() in range.
  vector[D] best = size .* (lmultiply(value, value) + lmultiply(1 - value, 1 - value));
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

  vector[D] regression = X * beta;
  vector[D] z_sd = inv_sqrt(1 + square(sigma) * rough_size);
  vector[D] z_mean = sigma * rough_size .* (rough_value - regression) .* square(z_sd);
  vector[D] integral = zeros_vector(D);
  for (q in 1 : Q) {
    vector[D] z = z_mean + node[q] * z_sd;
    vector[D] eta = regression + sigma * z;
    integral += weight[q] * exp(cases .* eta - size .* log1p_exp(eta) - best - 0.5 * square(z));
  }
  target += sum(log(integral .* z_sd));
}
