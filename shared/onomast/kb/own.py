def carry_over(a,b): pass
