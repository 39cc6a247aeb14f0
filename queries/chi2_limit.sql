-- The chi-square of a number of measurements that chance exceeds about once in a million times (Wilson and Hilferty).
create macro chi2_limit(measurements) as
    measurements * pow(1 - 2 / (9 * measurements) + 4.753 * sqrt(2 / (9 * measurements)), 3);
