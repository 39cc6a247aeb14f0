-- An aggregate over `class_weights`: the share p of the weight that meets a condition, and its error err.
create macro share_of(condition, weight, squared_weight) as {
    p: part_of(weight, condition) / fsum(weight),
    err: weighted_share_err(
        part_of(weight, condition), part_of(squared_weight, condition), fsum(weight), fsum(squared_weight)
    )
};
