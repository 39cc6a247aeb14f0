-- One row: a planet, with the median, 16th (lo) and 84th (hi) percentile of its radius, mass and semi-major axis.
-- Takes equally weighted draws, such as those of `resample`.
create macro planet_percentiles(equal_draws) as table
with _levels as (
    select
        name,
        quantile_disc(radius_rearth, [0.5, 0.16, 0.84]) as radius,
        quantile_disc(mass_mearth, [0.5, 0.16, 0.84]) as mass,
        quantile_disc(sma_au, [0.5, 0.16, 0.84]) as sma
    from query_table(equal_draws)
    group by name
)
select
    name,
    radius[1] as radius_rearth, radius[2] as radius_lo_rearth, radius[3] as radius_hi_rearth,
    mass[1] as mass_mearth, mass[2] as mass_lo_mearth, mass[3] as mass_hi_mearth,
    sma[1] as sma_au, sma[2] as sma_lo_au, sma[3] as sma_hi_au
from _levels
order by name;
