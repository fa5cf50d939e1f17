// Beta-binomial with effective counts, for many proportions at once:
//   successes ~ Binomial(successes + failures, p),  p ~ Beta(prior_a, prior_b).
// The Dirichlet-multinomial is exactly a product of these: for labour, participation and
// unemployment among the active. So each factor can have an effective size of its own.
data {
  int<lower=1> N;
  vector<lower=0>[N] successes, failures;
  vector<lower=0>[N] prior_a, prior_b;
  // logit(p) = centre + scale * z, so that z is near a standard normal.
  vector[N] centre, scale, z_min, z_max;
}
transformed data {
  vector[N] a = prior_a + successes;
  vector[N] b = prior_b + failures;
}
parameters {
  vector<lower=z_min, upper=z_max>[N] z;
}
model {
  vector[N] logit_p = centre + scale .* z;
  // a log(p) + b log(1 - p): likelihood, prior, and the Jacobian p (1 - p).
  target += dot_product(a, logit_p) - dot_product(a + b, log1p_exp(logit_p));
}
