from rcode_cli.main import main

main()
