"""Operations on image arrays, independent of any slide."""
