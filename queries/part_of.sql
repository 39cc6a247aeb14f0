-- An aggregate: the sum of a value over the rows that meet a condition, and 0 if there are none.
create macro part_of(value, condition) as fsum(if(condition, value, 0));
