"""What programs may rely on. Add to these lists; never take away."""

import inspect
import re
import shlex
from dataclasses import asdict

import pytest
from click.shell_completion import ShellComplete

import cknseq
import cknseq.core
import cknseq.core.derived
from cknseq.cli.main import cli
from cknseq.options import MotifOptions, TrainingOptions, flag_of

COMPUTE = "--threads --device --backend --mask-lowercase"
GENOME = "--genome --window --layout --column"
TRAINING = f"""--negatives --top --name --holdout --unsupervised --filters --width --sigma --kernel
    --strands --alphabet --seed --exclude --init --subsampling --embedding {GENOME} {COMPUTE}"""
DIFFERENCES = "--contrast --cluster --fdr --min-change --gtf --promoter"
MOTIFS = "--expect --database --max-motifs --evalue --min-share --format --expressed --factor-table"
VALUES = "--values --log-values --design"
OPTIONS = {
    "discover": f"{TRAINING} {MOTIFS} {DIFFERENCES} {VALUES} --mutant-values",
    "train": f"{TRAINING} {DIFFERENCES} {VALUES}",
    "activity": f"""--gtf --promoter --values --normalise --groups --bins --sheet --name
        --known-only --database --evalue --strands --seed {GENOME} {COMPUTE}""",
    "enrich": f"""--database --grouped --negatives --positive --exclude --top --strands --seed
        --threads --mask-lowercase {GENOME} {DIFFERENCES}""",
    "sites": f"""--p-value --background --format --counts --spacings --strands --threads --gtf
        --promoter {GENOME}""",
    "logos": f"""--sequences --negatives --per-filter --seed --threads --device {MOTIFS} {GENOME}
        --exclude --task {VALUES} --mutant-values""",
    "predict": f"--design {COMPUTE} {GENOME}",
    "scan": "--region --p-value --bigwig --step --task --window --seed --threads --device "
    "--backend --format",
    "variants": f"""--task --database --seed --threads --device --backend {GENOME} --report --top
        --format --keep --lookup --long --p-value --background --strands --all-alleles""",
    "explain": f"--logos --format --task {COMPUTE} {GENOME}",
    "kmers": "--length --stranded --task",
    "index": "",
    "example": "",
    "batch": "--genome --exclude --database --cores --profile",
    "embed": f"--separate-strands {COMPUTE} {GENOME}",
    "kernel": f"""--against --kind --normalise --templates --width --sigma --subsampling --kernel
        --strands --alphabet --embedding --seed --threads --mask-lowercase {GENOME}""",
    "sheet": "--assembly --downloads",
    "evaluate": f"--negatives --seed --exclude --task --mutant-values {COMPUTE} {GENOME} {VALUES}",
    "compare": "--max-q --strands --threads",
    "shuffle": f"--copies --alphabet --seed --threads {GENOME}",
    "info": "",
}
POSITIONAL = {
    **dict.fromkeys(["discover", "activity"], "source output"),
    **dict.fromkeys(["train", "enrich"], "source negatives"),
    **dict.fromkeys(["sites", "count_sites"], "motifs target"),
    **dict.fromkeys(["predict", "embed"], "model source"),
    **dict.fromkeys(["info", "kmers"], "model"),
    "compare": "query targets",
    "evaluate": "model source negatives",
    "explain": "model source output",
    "kernel": "source against",
    "load": "path",
    "load_results": "folder",
    "logos": "model output",
    "read_motifs": "path",
    "save": "model path",
    "scan": "model genome",
    "shuffle": "source",
    "variants": "model vcf genome",
}
NAMES = {
    cknseq: """CknseqError Discovery Model Motif compare discover evaluate info load logos predict
        read_motifs save shuffle train __version__ Explanation embed kernel
        explain kmers scan variants enrich sites Activity activity count_sites load_results""",
    cknseq.core: """ArcCosine DotProductKernel Exponential GaussianPooling InversePolynomial
        KernelLayer Linear Polynomial Signal Vovk global_max global_mean inverse_sqrt
        Gradients Group GroupPatches KernelNetwork Lift Padding Patches cnn_norm_bound deform
        exact_gram fit_head instability lipschitz_constant recover rkhs_norm train_network
        spherical_kmeans train_alternating""",
}
NAMES[cknseq.core.derived] = """Average Derived Kernel Linear Max PROBE Response Sum Templates
    as_average collapse from_cnn indistinguishable inseparable merge_averages pairwise split
    tabulated weight_matrix with_response"""
COLUMNS = {
    "motifs.tsv": """motif consensus width bits flags evalue sites sequences positives_share
        negatives_share central_share median_distance threshold match match_id match_q relatives
        model_share filters family central_log10_p central_radius direction effect effect_error
        effect_p evalue_from combined_share parent top_count top_share position_reference
        position_from position_to position_share position_log10_p forward_share strand_log10_p
        label expressed""",
    "candidates.tsv": """candidate consensus reason evalue positives_share negatives_share flags
        match match_id task family label""",
    "known.tsv": """motif_id name family positives_share negatives_share log10_p q consensus
        threshold rank_in_family explained_by flags central_log10_p depleted_log10_p depleted_q
        label""",
    "spacings.tsv": """first second orientation gap count expected evalue first_name second_name
        composite""",
    "records.tsv": "id motif_1",
    "sites.tsv": """motif_id motif_alt_id sequence_name start stop strand score p-value q-value
        matched_sequence""",
}


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command):
    offered = {flag for parameter in cli.commands[command].params for flag in parameter.opts}
    assert offered >= {"-o", "--output", "-q", "--quiet", "--debug", *OPTIONS[command].split()}


@pytest.mark.parametrize("module", NAMES)
def test_python_names(module):
    assert set(module.__all__) == set(NAMES[module].split())
    assert all(hasattr(module, name) for name in module.__all__)


@pytest.mark.parametrize("name", [name for name in cknseq.__all__ if name[0].islower()])
def test_functions_list_their_keywords(name):
    parameters = inspect.signature(getattr(cknseq, name)).parameters
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())
    with pytest.raises(TypeError, match=rf"^{name}\(\) .*unexpected keyword argument 'sed'"):
        getattr(cknseq, name)(*[None] * len(POSITIONAL[name].split()), sed=1)
    by_position = [key for key, value in parameters.items() if value.kind != value.KEYWORD_ONLY]
    assert by_position == POSITIONAL[name].split()


@pytest.mark.parametrize("name", ["train", "discover", "logos", "kernel"])
def test_functions_share_their_defaults(name):
    training, motifs = asdict(TrainingOptions()), asdict(MotifOptions())
    flags = f"{DIFFERENCES} {VALUES}".split()
    kernel = {key: value for key, value in training.items() if flag_of(key) not in flags}
    shared = {"train": training, "kernel": kernel, "logos": motifs, "discover": training | motifs}
    parameters = inspect.signature(getattr(cknseq, name)).parameters
    assert {option: parameters[option].default for option in shared[name]} == shared[name]


@pytest.mark.parametrize("name", sorted(set(OPTIONS) & set(POSITIONAL)))
def test_a_command_has_the_defaults_of_its_function(name):
    parameters = inspect.signature(getattr(cknseq, name)).parameters
    context = cli.commands[name].make_context(name, [], resilient_parsing=True)
    for option in cli.commands[name].params:
        if option.name in parameters and option.name != "output" and not option.required:
            default = option.to_info_dict()["default"]
            if default is not None and (value := option.process_value(context, default)):
                assert value == parameters[option.name].default, option.name


def test_the_attributes_of_a_model(model):
    names = """architecture tasks history seen layers head poolings importance kernel_layers
        first_layer alphabet masks_lowercase window only prepare pooled deeper strands_of logits
        combine_strands remember has_seen"""
    assert [name for name in names.split() if not hasattr(model, name)] == []
    assert model.architecture.most_filters == 32


@pytest.mark.parametrize("name", COLUMNS)
def test_columns(name, discovered):
    expected = COLUMNS[name].split()
    assert (discovered / name).read_text().split()[: len(expected)] == expected


@pytest.mark.parametrize("command", OPTIONS)
def test_help_has_an_example_that_parses(command, run):
    examples = re.findall(rf"^ +cknseq {command} (.*)", run(command, "--help").stdout, re.M)
    assert examples
    for example in examples:
        cli.commands[command].make_context(command, shlex.split(example))


def test_version_and_completion(run):
    assert run("--version").stdout.split()[-1] == cknseq.__version__
    completer = ShellComplete(cli, {}, "cknseq", "_CKNSEQ_COMPLETE")

    def offers(*words):
        return [
            (one.value, one.type) for one in completer.get_completions(list(words[:-1]), words[-1])
        ]

    assert {name for name, _ in offers("")} == set(OPTIONS)
    assert offers("train", "--strands", "m") == [("max", "plain"), ("mean", "plain")]
    assert offers("train", "--kernel", "v") == [("vovk", "plain")]
    assert offers("train", "--negatives", "sh") == [("shuffle", "plain")]
    assert offers("logos", "--database", "my") == [("my", "file")]
    assert offers("predict", "mod") == [("mod", "file")]
