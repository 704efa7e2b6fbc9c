from longwatch.cli import main

main()
