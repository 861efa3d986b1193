"""The `norm` command. It parses options, calls the library and prints.

    main, commands          the group and its exit statuses; a module for each subcommand
    stopping                Ctrl-C, SIGTERM and time limits
    options                 the options that several commands share
    terminal, learned       what they print; `fitting` breaks it to a terminal's width
    training, simulations   the set-up, runs and reports of `train`, `evaluate` and `simulate`
    user_imports            a user's environment and facts function, beside our own packages
    editor                  the language server
    reproduction            the experiments of the three papers, for `reproduce`
    explorer                the page that `play` serves

This package may import any other of normkit's. Nothing imports it.
"""
