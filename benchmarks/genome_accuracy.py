"""NFE2 against its own genomic negatives."""

from common import data_folder, print_header, print_row

import cknseq


def main() -> None:
    data = data_folder()
    print_header("measure", "cknseq")
    folder = data / "other/nfe2"
    model = cknseq.train(folder / "tr.fa", folder / "neg.tr.fa", name="NFE2")
    result = cknseq.evaluate(model, folder / "test.fa", folder / "neg.test.fa")
    print_row("NFE2 test auROC", f"{result['tasks']['NFE2']['auroc']:.4f}")


if __name__ == "__main__":
    main()
