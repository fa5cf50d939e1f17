// A mean whose standard error is known, for many domains at once:
//   estimate ~ Normal(mu, se),  mu ~ Normal(prior_mean, 1 / sqrt(prior_precision)).
// For mean income, the estimate and mu are logs.
data {
  int<lower=1> N;
  vector[N] estimate;
  vector<lower=0>[N] se;
  vector[N] prior_mean;
  vector<lower=0>[N] prior_precision;
  // mu = centre + scale * z, so that z is near a standard normal.
  vector[N] centre, scale, z_min, z_max;
}
parameters {
  vector<lower=z_min, upper=z_max>[N] z;
}
model {
  vector[N] mu = centre + scale .* z;
  estimate ~ normal(mu, se);
  // A precision of zero is the flat prior.
  target += -0.5 * dot_product(prior_precision, square(mu - prior_mean));
}
