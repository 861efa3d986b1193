"""One module for each subcommand. Each defines `command`, and loads only when it is asked for."""
