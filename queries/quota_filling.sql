-- One row: a bin of size, temperature and host type, with its quota and the mock planets found for it.
create macro quota_filling(bin_quotas, mocks) as table
select size_bin, temperature_bin, host_type, quota, coalesce(counted.found, 0) as found
from query_table(bin_quotas)
left join (
    select size_bin, temperature_bin, host_type, count(*) as found from query_table(mocks) group by all
) as counted using (size_bin, temperature_bin, host_type)
order by size_bin, temperature_bin, host_type;
