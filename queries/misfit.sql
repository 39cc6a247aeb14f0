-- One measurement's term of chi-square. With no error the value is an upper limit: 0 at or below it, infinite above.
-- With no value there is no measurement: 0. A draw's likelihood is exp(-0.5 * the sum of its terms).
create macro misfit(model, value, err) as
    coalesce((model - value) * (model - value) / (err * err), if(model > value, 'infinity'::double, 0));
