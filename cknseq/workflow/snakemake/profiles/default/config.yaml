# Snakemake reads this by itself. With it, the same command resumes a killed run.
keep-going: true
rerun-incomplete: true
# A killed run would leave its lock behind. Every result is replaced in one step.
nolock: true
# The jobs are alike, so solving for the best order gains nothing.
scheduler: greedy
