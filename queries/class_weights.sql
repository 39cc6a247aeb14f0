-- One row: a planet, size class and zone, with sums over its draws.
-- Draws need name, size_class, zone, weight and chi2.
create macro class_weights(weighted_draws) as table
select
    name,
    size_class,
    zone,
    fsum(weight) as weight,
    fsum(weight * weight) as squared_weight,
    fsum(weight * chi2) as weighted_chi2
from query_table(weighted_draws)
where weight > 0
group by name, size_class, zone;
