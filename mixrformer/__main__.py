from mixrformer.cli.main import main

main()
