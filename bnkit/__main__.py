from bnkit.cli import run

run()
