-- The Monte Carlo error of part / total, from the sums of weights and of their squares.
-- A share near 0 or 1 is given the error that three draws would make: none seen does not mean none there.
create macro weighted_share_err(part, part_squares, total, total_squares) as
    greatest(
        sqrt(part_squares * (total - part) / total * (total - part) / total
             + abs(total_squares - part_squares) * part / total * part / total) / total,
        sqrt(3) * total_squares / total / total
    );
