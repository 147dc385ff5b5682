"""Who is in a data set: telling people apart, giving each a split, and forgetting one."""
