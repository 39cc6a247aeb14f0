-- One row is a date: the mean and standard deviation of a companion's drawn positions and velocities, and the
-- chance that it lies between two working angles. The position angle is averaged around the circle.
-- Mirror modes have opposite velocities, so rv_abs_kms can be known where rv_kms is not.
-- drawn_positions: date_id, ra_mas, dec_mas, rv_kms. independent_draws: how many each date's draws are worth.
create macro position_spread(drawn_positions, inner_mas, outer_mas, independent_draws) as table
with spread_polar as not materialized (
    select *, sqrt(ra_mas * ra_mas + dec_mas * dec_mas) as sep
    from query_table(drawn_positions)
),

spread_directions as (
    select date_id, sum(ra_mas / sep) as toward_east, sum(dec_mas / sep) as toward_north
    from spread_polar
    group by date_id
),

spread_turns as (
    select
        *,
        atan2(ra_mas * toward_north - dec_mas * toward_east, dec_mas * toward_north + ra_mas * toward_east) as turn
    from spread_polar
    inner join spread_directions using (date_id)
)

select
    date_id,
    avg(sep) as sep_mas,
    stddev_pop(sep) as sep_err_mas,
    fmod(degrees(atan2(any_value(toward_east), any_value(toward_north))), 360) as pa_deg,
    degrees(sqrt(avg(turn * turn))) as pa_err_deg,
    avg(spread_turns.ra_mas) as ra_mas,
    stddev_pop(spread_turns.ra_mas) as ra_err_mas,
    avg(spread_turns.dec_mas) as dec_mas,
    stddev_pop(spread_turns.dec_mas) as dec_err_mas,
    nullif(corr(spread_turns.ra_mas, spread_turns.dec_mas), 'nan'::double) as radec_corr,
    avg(spread_turns.rv_kms) as rv_kms,
    stddev_pop(spread_turns.rv_kms) as rv_err_kms,
    avg(abs(spread_turns.rv_kms)) as rv_abs_kms,
    stddev_pop(abs(spread_turns.rv_kms)) as rv_abs_err_kms,
    avg((sep between inner_mas and outer_mas)::integer) as p_visible,
    share_error(p_visible, independent_draws) as p_visible_err
from spread_turns
group by date_id
order by date_id
