from onomast_workers.cli import main

main()
