# Snakemake reads this by itself. With it, the same command resumes a killed run.
keep-going: true
rerun-incomplete: true
# A status that exists is whole, even if its job was stopped a moment later.
keep-incomplete: true
# A killed run would leave Snakemake's lock behind, so rules/common.smk takes another.
nolock: true
# The jobs are alike, so solving for the best order gains nothing.
scheduler: greedy
