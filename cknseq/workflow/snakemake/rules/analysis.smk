wildcard_constraints:
    experiment=SAFE_NAME,
    factor=SAFE_NAME,


rule index_genome:
    output:
        PACKED_GENOME,
    log:
        "logs/genome.log",
    conda:
        "../envs/cknseq.yaml"
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        python=program,
        genome=lambda wildcards: GENOME,
    shell:
        "{params.python:q} -m cknseq job genome {params.genome:q} {output:q} 2> {log:q}"


rule experiment:
    input:
        experiment_inputs,
    output:
        "experiments/{experiment}/status.json",
    log:
        "logs/experiments/{experiment}.log",
    conda:
        "../envs/cknseq.yaml"
    threads: THREADS
    resources:
        mem_mb=experiment_memory,
        runtime=60,
    params:
        python=program,
        folder=subpath(output[0], parent=True),
        sample=lambda wildcards: json.dumps(SAMPLES[wildcards.experiment]),
        settings=lambda wildcards: json.dumps(SETTINGS),
    shell:
        "{params.python:q} -m cknseq job experiment {params.folder:q} --sample {params.sample:q}"
        " --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule factor:
    input:
        factor_inputs,
    output:
        "factors/{factor}/status.json",
    log:
        "logs/factors/{factor}.log",
    conda:
        "../envs/cknseq.yaml"
    threads: THREADS
    resources:
        mem_mb=factor_memory,
        runtime=240,
    params:
        python=program,
        folder=subpath(output[0], parent=True),
        settings=lambda wildcards: json.dumps(SETTINGS),
        samples=lambda wildcards: list(map(json.dumps, factor_rows(wildcards))),
    shell:
        "{params.python:q} -m cknseq job factor {params.folder:q} {params.samples:q}"
        " --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule summary:
    input:
        summary_inputs,
    output:
        SUMMARY_FILES,
    log:
        "logs/summary.log",
    conda:
        "../envs/cknseq.yaml"
    resources:
        mem_mb=summary_memory,
        runtime=60 + len(SAMPLES) // 10,
    params:
        python=program,
        sheet=lambda wildcards: SHEET,
        multitask=MULTITASK,
        settings=lambda wildcards: json.dumps(SETTINGS),
    shell:
        "{params.python:q} -m cknseq job summary {params.sheet:q} --multitask {params.multitask}"
        " --settings {params.settings:q} 2> {log:q}"
