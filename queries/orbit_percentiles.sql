-- One row is a companion and an orbital element: its median and 16th and 84th percentiles.
-- aop_deg and node_deg get a row for each of the two mirror modes, with its share of the draws. Their medians
-- run from 0 to 360, and lo and hi may pass those ends. tp_mjd is each orbit's passage nearest the typical one.
-- drawn_orbits: as orbit_samples
create macro orbit_percentiles(drawn_orbits) as table
with elements_typical as (
    select
        companion,
        count(*) as draws,
        quantile_disc(tp_mjd, 0.5) as typical_tp_mjd,
        fmod(atan2(fsum(sin(radians(2 * node_deg))), fsum(cos(radians(2 * node_deg)))) / 2, pi()) as line_of_nodes
    from query_table(drawn_orbits)
    group by companion
),

elements_drawn as (
    select
        * replace (tp_mjd + 365.25 * period_yr * round((typical_tp_mjd - tp_mjd) / (365.25 * period_yr)) as tp_mjd),
        if(cos(radians(node_deg) - line_of_nodes) >= 0, 1, 2) as mirror_mode
    from query_table(drawn_orbits)
    inner join elements_typical using (companion)
),

elements_linear as (
    select companion, quantity, quantile_cont(value, [0.5, 0.16, 0.84]) as levels, 1.0::double as share
    from elements_drawn
    unpivot (
        value for quantity in (
            sma_au, ecc, inc_deg, tp_mjd, period_yr, total_mass_msun, parallax_mas, companion_mass_mjup
        )
    )
    group by companion, quantity
),

elements_angles as (
    select companion, mirror_mode, draws, quantity, value
    from elements_drawn
    unpivot (value for quantity in (aop_deg, node_deg))
),

elements_centres as (
    select
        companion,
        mirror_mode,
        quantity,
        degrees(atan2(fsum(sin(radians(value))), fsum(cos(radians(value))))) as centre
    from elements_angles
    group by all
),

elements_circular as (
    select
        companion,
        quantity,
        mirror_mode,
        quantile_cont(value - 360 * round((value - centre) / 360), [0.5, 0.16, 0.84]) as levels,
        count(*) / any_value(draws) as share,
        360 * floor(levels[1] / 360) as turns
    from elements_angles
    inner join elements_centres using (companion, mirror_mode, quantity)
    group by companion, quantity, mirror_mode
)

select
    companion,
    quantity,
    mirror_mode,
    share,
    levels[1] - coalesce(turns, 0) as median,
    levels[2] - coalesce(turns, 0) as lo,
    levels[3] - coalesce(turns, 0) as hi
from (from elements_linear union all by name from elements_circular)
order by companion, mirror_mode nulls first, quantity
