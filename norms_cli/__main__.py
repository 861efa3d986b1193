"""Where the `norm` process starts."""

import gc


def run() -> None:
    """Imports make many objects and no garbage, and nothing need be collected at exit."""
    gc.set_threshold(50_000)
    from norms_cli.main import main

    try:
        main(prog_name="norm")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
