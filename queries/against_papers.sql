-- One row: a number that a paper prints, beside ours. They differ if the gap exceeds three of our Monte Carlo
-- errors plus half the step to which the paper rounds; for a bound, only a gap on its wrong side counts.
-- computed: place, key, ours, ours_err, ours_lo, ours_hi, and the reason to give if they differ or ours is null.
create macro against_papers(computed) as table
with _gaps as (
    select
        *,
        case relation when '>' then value - ours when '<' then ours - value else abs(ours - value) end as gap,
        3 * coalesce(ours_err, 0) + rounding / 2 as tolerance
    from query_table(computed)
    join paper_values using (key)
)
select
    paper,
    item,
    quantity,
    relation,
    value as paper_value,
    ours,
    ours_err,
    gap > tolerance as differs,
    case
        when ours is null then 'not computed'
        when differs then 'differs'
        when relation in ('>', '<') and gap > rounding / 2 then 'undecided'
        else 'agrees'
    end as verdict,
    if(differs is false, null, reason) as reason,
    value - minus as paper_lo,
    value + plus as paper_hi,
    ours_lo,
    ours_hi,
    rounding,
    tolerance,
    part,
    key
from _gaps
order by place;
