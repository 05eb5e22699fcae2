"""Tables of rows by samples, and the other inputs that stand for one."""
