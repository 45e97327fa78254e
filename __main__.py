"""The entry point, for `linkloupe`, `python -m linkloupe` and `python .` in a checkout."""

import sys
from pathlib import Path


def main() -> None:
    # The modules import each other flatly, also when they are installed in one private folder.
    sys.path.insert(0, str(Path(__file__).parent))
    import cli

    cli.main(prog_name="linkloupe")


if __name__ == "__main__":
    main()
