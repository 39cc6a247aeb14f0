-- One row: a planet, in the order that covers most EECs soonest: first those within the budget, and among them
-- by probability per hour. Candidates have name, p_eec, p_eec_err, hours and in_budget.
create macro follow_up_order(candidates) as table
select
    name,
    if(p_eec is null, null, row_number() over queue) as rank,
    * exclude (name),
    if(p_eec is null, null, sum(hours) over queue) as cumulative_hours,
    sum(p_eec) over queue as expected_eecs,
    sqrt(sum(p_eec_err * p_eec_err) over queue) as expected_eecs_err
from query_table(candidates)
window queue as (order by in_budget desc, p_eec / hours desc nulls last, name rows unbounded preceding)
order by rank nulls last, name;
