from norms_cli.main import main

main(prog_name="norm")
