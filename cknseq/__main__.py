from cknseq.cli.main import main

main()
