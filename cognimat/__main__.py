from cognimat.cli import main

main()
