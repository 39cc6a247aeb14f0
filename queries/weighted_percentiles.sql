-- One row is a companion and a quantity: the median, 16th and 84th percentiles of its weighted draws.
-- values_table: companion, quantity, value, weight
create macro weighted_percentiles(values_table) as table
with percentiles_ranked as (
    select
        companion,
        quantity,
        value,
        sum(weight) over (partition by companion, quantity order by value, weight rows unbounded preceding)
        / fsum(weight) over (partition by companion, quantity) as share_below
    from query_table(values_table)
    where value is not null and weight > 0
)

select
    companion,
    quantity,
    min(value) filter (share_below >= 0.5) as median,
    min(value) filter (share_below >= 0.16) as lo,
    min(value) filter (share_below >= 0.84) as hi
from percentiles_ranked
group by companion, quantity
order by companion, quantity
