from creor.cli.app import main

main()
