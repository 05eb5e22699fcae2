from cknseq.cli.main import main

if __name__ == "__main__":  # A spawned process imports this again.
    main()
