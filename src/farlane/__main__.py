from farlane.cli import main

main()
