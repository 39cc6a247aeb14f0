-- `misfit` for an angle: the residual is taken the short way round. A null cycle leaves it as it is.
create macro angle_misfit(model, value, err, cycle := 360) as
    misfit(model - coalesce(cycle * round((model - value) / cycle), 0), value, err);
