// Normal with unknown mean and variance, from sufficient statistics, for many domains at once:
//   y_bar ~ Normal(theta, sigma / sqrt(m)),  s2 ~ Gamma(nu / 2, nu / (2 sigma2)),
//   theta ~ Normal(prior_mean, 1 / sqrt(prior_precision)),
//   sigma2 ~ InverseGamma(prior_shape, prior_scale).
// With m = n and nu = n - 1 this is the textbook model.
data {
  int<lower=1> N;
  vector[N] y_bar;
  vector<lower=0>[N] s2, m, nu;
  vector[N] prior_mean, prior_shape;
  vector<lower=0>[N] prior_precision, prior_scale;
  // (theta, log(sigma2)) = centre + scale * z, so that z is near a standard normal.
  vector[2 * N] centre, scale, z_min, z_max;
}
parameters {
  vector<lower=z_min, upper=z_max>[2 * N] z;
}
model {
  vector[2 * N] unbounded = centre + scale .* z;
  vector[N] theta = head(unbounded, N);
  vector[N] log_sigma2 = tail(unbounded, N);
  vector[N] precision = exp(-log_sigma2);
  // y_bar, then s2.
  target += -0.5 * (sum(log_sigma2) + dot_product(m .* square(y_bar - theta), precision));
  target += -0.5 * (dot_product(nu, log_sigma2) + dot_product(nu .* s2, precision));
  // The priors. That of sigma2 has the Jacobian sigma2.
  target += -0.5 * dot_product(prior_precision, square(theta - prior_mean));
  target += -dot_product(prior_shape, log_sigma2) - dot_product(prior_scale, precision);
}
