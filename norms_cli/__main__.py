"""Where the `norm` process starts."""

import gc

CRASHED = 70  # `EX_SOFTWARE` of sysexits.h


def run() -> None:
    """Run the `norm` command. An unexpected error prints its traceback and exits 70.

    The garbage collector is tuned for a quick start and exit. Imports make many objects and no
    garbage, so it runs seldom, and the last collection at exit is skipped.
    """
    gc.set_threshold(50_000)
    try:
        from norms_cli.main import main

        main(prog_name="norm")
    except Exception:  # Python would exit 1, which here means a finding
        import traceback

        traceback.print_exc()
        raise SystemExit(CRASHED) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
