# Snakemake reads this by itself. With it, the same command resumes a killed run.
keep-going: true
# A status that exists is whole, even if its job was stopped a moment later.
keep-incomplete: true
ignore-incomplete: true
# A change to a rule or to the path of Python outdates no result.
rerun-triggers: mtime
# The default rate, over a longer span: each finished job leaves a timer that wakes the scheduler
# once in every span.
max-jobs-per-timespan: 60000/10m
# A killed run would leave Snakemake's lock behind, so rules/common.smk takes another.
nolock: true
# The jobs are alike, so solving for the best order gains nothing.
scheduler: greedy
